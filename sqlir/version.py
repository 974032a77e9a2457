"""The package's version. The build reads it from here."""

VERSION = "0.2.0"

FORMAT = 2
"""The version of an index's tables. Its functions need none, since `sqlir install` replaces them."""

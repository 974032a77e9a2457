"""The one exception that sqlir raises for a mistake that its user can mend."""


class SqlirError(Exception):
    """The message is one line that names the cause and the remedy."""

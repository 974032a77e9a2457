"""`python -m sqlir`."""

from sqlir.cli import main

main()

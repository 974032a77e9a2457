"""Search as a part of a SQLAlchemy application."""

from sqlir.orm import autoflush
from sqlir.orm.index import Index

autoflush.listen()

__all__ = ["Index"]

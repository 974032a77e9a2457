"""Search as a part of a SQLAlchemy application."""

from sqlir.orm import autoflush
from sqlir.orm.group import Group
from sqlir.orm.index import Index

autoflush.listen()

__all__ = ["Group", "Index"]

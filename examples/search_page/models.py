"""The application's table, and its search index."""

from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

import sqlir


class Base(DeclarativeBase):
    pass


class Entry(Base):
    """A module, class or function, with its docstring."""

    __tablename__ = "example_entries"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    module: Mapped[str]
    kind: Mapped[str]
    body: Mapped[str]


entries = sqlir.Index("example_search", Entry.name, Entry.body, weights={"name": 3}, filters=[Entry.kind, Entry.module])

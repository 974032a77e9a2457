"""Index the entries"""

from alembic import op

from sqlir.definition import Column, Field

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_search_index(
        "example_search",
        "example_entries",
        key=[Column("id", "integer")],
        fields=[Field("name", weight=3.0), Field("body")],
        filters=[Column("kind", "character varying"), Column("module", "character varying")],
        analyzer="english",
    )


def downgrade() -> None:
    op.drop_search_index("example_search")

"""Add synonyms"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

PAIRS = [("folder", "directory"), ("regex", "regular expression"), ("delete", "remove"), ("dict", "dictionary")]
synonyms = sa.table("synonyms", sa.column("word", sa.Text), sa.column("synonym", sa.Text), schema="example_search")


def upgrade() -> None:
    op.execute(synonyms.insert().values(PAIRS))


def downgrade() -> None:
    op.execute(synonyms.delete().where(sa.tuple_(*synonyms.c).in_(PAIRS)))

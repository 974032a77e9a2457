"""${message}"""

from alembic.operations import Operations

revision = "${up_revision}"
down_revision = "${down_revision}"


def upgrade(op: Operations) -> None:
    ${upgrades if upgrades else "..."}

"""Ledger format 2: feedback, A/B tests, forgotten users, notes and freed versions."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"

_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.add_column("versions", sa.Column("freed_at", sa.DateTime))
    op.create_table(
        "notes",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("kind", sa.String, nullable=False, index=True),
        sa.Column("who", sa.String, nullable=False),
        sa.Column("at", sa.DateTime, nullable=False),
        sa.Column("text", sa.String, nullable=False),
        sa.Column("details", sa.JSON, nullable=False),
    )
    op.create_table(
        "feedback",
        sa.Column("id", _SERIAL, primary_key=True),
        sa.Column("event_id", sa.String, nullable=False),
        sa.Column("type", sa.String, nullable=False),
        sa.Column("user_id", sa.String, nullable=False),
        sa.Column("item_id", sa.String, nullable=False),
        sa.Column("time", sa.BigInteger, nullable=False),
        sa.Column("received", sa.BigInteger, nullable=False),
        sa.Column("revenue", sa.Double, nullable=False),
        sa.Column("context", sa.JSON),
        sa.UniqueConstraint("event_id", name="one_row_an_event"),
        sa.Index("feedback_by_user", "user_id", "time"),
        sqlite_autoincrement=True,
    )
    op.create_table("forgotten", sa.Column("digest", sa.String, primary_key=True))
    op.create_table(
        "experiments",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("model", sa.String, nullable=False),
        sa.Column("running_for", sa.String),
        sa.Column("control", sa.Integer, nullable=False),
        sa.Column("treatment", sa.Integer, nullable=False),
        sa.Column("control_share", sa.Double, nullable=False),
        sa.Column("treatment_share", sa.Double, nullable=False),
        sa.Column("started_at", sa.DateTime, nullable=False),
        sa.Column("stopped_at", sa.DateTime),
        sa.UniqueConstraint("running_for", name="one_test_a_model"),
    )
    op.create_table(
        "exposures",
        sa.Column("id", _SERIAL, primary_key=True),
        sa.Column("experiment", sa.String, nullable=False),
        sa.Column("user_id", sa.String, nullable=False),
        sa.Column("arm", sa.String, nullable=False),
        sa.Column("time", sa.BigInteger, nullable=False),
        sa.Column("latency_ms", sa.Double, nullable=False),
        sa.Index("exposures_by_user", "user_id", "experiment"),
    )

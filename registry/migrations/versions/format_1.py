"""Ledger format 1."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "trials",
        sa.Column("fingerprint", sa.String, primary_key=True),
        sa.Column("model", sa.String, nullable=False),
        sa.Column("test_hash", sa.String, nullable=False, index=True),
        sa.Column("record", sa.JSON, nullable=False),
        sa.Column("user_scores", sa.LargeBinary, nullable=False),
        sa.Column("last_run_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "versions",
        sa.Column("model", sa.String, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("fingerprint", sa.String, nullable=False),
        sa.Column(
            "trial_fingerprint", sa.String, sa.ForeignKey("trials.fingerprint"), nullable=False
        ),
        sa.Column("trained_through", sa.String, nullable=False),
        sa.Column("location", sa.String, nullable=False),
        sa.Column("registered_at", sa.DateTime, nullable=False),
        sa.UniqueConstraint("model", "fingerprint", name="one_version_a_model"),
    )
    champions = op.create_table(
        "champions",
        sa.Column("model", sa.String, primary_key=True),
        sa.Column("version", sa.Integer),
    )
    # The rows exist from the start, so that a first promotion is a compare-and-swap too.
    op.bulk_insert(champions, [{"model": "generator"}, {"model": "ranker"}])
    op.create_table(
        "decisions",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("model", sa.String, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("previous", sa.Integer),
        sa.Column("outcome", sa.String, nullable=False),
        sa.Column("by_hand", sa.Boolean, nullable=False),
        sa.Column("who", sa.String, nullable=False),
        sa.Column("at", sa.DateTime, nullable=False),
        sa.Column("reason", sa.String, nullable=False),
        sa.Column("evidence", sa.JSON, nullable=False),
        sa.Column("mirrored", sa.Boolean, nullable=False),
    )
    op.create_table(
        "blocks",
        sa.Column("item_id", sa.String, primary_key=True),
        sa.Column("who", sa.String, nullable=False),
        sa.Column("at", sa.DateTime, nullable=False),
        sa.Column("reason", sa.String, nullable=False),
    )

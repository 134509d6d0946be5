"""Where a workspace keeps its ledger and its MLflow records."""

from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, ValidationError, ValidationInfo, field_validator

from ..components.errors import ChronoRecError, describe_invalid
from ..components.settings import Settings
from .locations import LEDGER

STORES_FILE = "stores.json"
_KINDS = {
    "ledger_url": (("postgresql", "postgresql+psycopg"), "PGPASSWORD or ~/.pgpass"),
    "mlflow_url": (("http", "https"), "MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD"),
}


class Stores(Settings):
    """Apart from params.yaml, so that a mistake there cannot stop a server."""

    ledger_url: str | None = None
    mlflow_url: str | None = None
    mlflow_prefix: str = Field(default="", pattern=r"^[\w.-]*$")
    """Before the names of the experiment and the models, for a server that others use too."""

    @field_validator("ledger_url", "mlflow_url")
    @classmethod
    def _usable(cls, url: str | None, about: ValidationInfo) -> str | None:
        schemes, secret_place = _KINDS[str(about.field_name)]
        if url is not None:
            parts = urlsplit(url)
            if parts.scheme not in schemes:
                raise ValueError(f"it must start with {schemes[0]}://")
            if parts.password or "password=" in parts.query:
                raise ValueError(f"a password would be stored in the clear. Use {secret_place}")
        return url

    @classmethod
    def checked(cls, where: str, given: dict[str, str | None] | bytes) -> Self:
        try:
            if isinstance(given, bytes):
                return cls.model_validate_json(given)
            return cls.model_validate(given)
        except ValidationError as error:
            raise ChronoRecError(f"{where}: {describe_invalid(error)}") from None

    @classmethod
    def of(cls, root: Path) -> Self:
        file = root / STORES_FILE
        return cls.checked(str(file), file.read_bytes()) if file.exists() else cls()

    def ledger(self, root: Path) -> Path | str:
        if self.ledger_url and (root / LEDGER).exists():
            raise ChronoRecError(
                f"{root} has a ledger of its own, whose champions and blocks would be left behind. "
                f"Take ledger_url out of {STORES_FILE}, or start a workspace with --ledger-url."
            )
        return self.ledger_url or root / LEDGER

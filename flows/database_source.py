"""Running a user's query. Secrets stay in the environment, and out of every message."""

import os
import re
from pathlib import Path

import polars as pl
from sqlalchemy import URL, NullPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError, SQLAlchemyError

from ..components.errors import ChronoRecError, PassingError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_OPTION = re.compile("pass|pwd|secret|token|key|credential|odbc_connect", re.IGNORECASE)
_ROWS_A_BATCH = 200_000


def storable(url: str) -> str:
    """The URL as params.yaml may hold it: with no secret, and a SQLite file by its full path."""
    if _VARIABLE.fullmatch(url):
        return url
    parsed = _parse(url)
    options = [str(value) for name, value in parsed.query.items() if _SECRET_OPTION.search(name)]
    if any(secret and not _VARIABLE.fullmatch(secret) for secret in (parsed.password, *options)):
        raise ChronoRecError(
            "The database URL holds a secret, which would be stored in the clear. Write "
            "'${NAME}' in its place, in single quotes, and set that environment variable."
        )
    if parsed.get_backend_name() == "sqlite" and not _VARIABLE.search(url):
        return str(parsed.set(database=str(Path(parsed.database or "").absolute())))
    return url


def fetch(url: str, query: str) -> pl.DataFrame:
    """Every value as text, since a column of SQLite's may hold any type. Nothing is committed."""
    target = _resolve(storable(url))
    if target.get_backend_name() == "sqlite" and not Path(target.database or "").is_file():
        raise PassingError(f"The database {target.database} is not a file.")
    try:
        with create_engine(target, poolclass=NullPool).connect() as connection:
            streaming = connection.execution_options(stream_results=True, no_parameters=True)
            result = streaming.exec_driver_sql(query)
            if len(set(names := list(result.keys()))) < len(names):
                raise ChronoRecError("The query gives two columns the same name. Rename one.")
            batches = [pl.DataFrame(schema=dict.fromkeys(names, pl.String))]
            for rows in result.partitions(_ROWS_A_BATCH):
                texts = (
                    [None if v is None else str(v) for v in cells]
                    for cells in zip(*rows, strict=True)
                )
                batches.append(
                    pl.DataFrame(dict(zip(names, texts, strict=True)), batches[0].schema)
                )
            return pl.concat(batches)
    except ModuleNotFoundError as error:
        raise ChronoRecError(f"The database's driver, {error.name}, is not installed.") from None
    except SQLAlchemyError as error:
        cause = " ".join(str(error.orig if isinstance(error, DBAPIError) else error).split())
        secrets = [target.password, *(os.environ[name] for name in _VARIABLE.findall(url))]
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            cause = cause.replace(secret, "***")
        kind = PassingError if isinstance(error, OperationalError) else ChronoRecError
        raise kind(f"The query on {url} failed: {cause[:400]}") from None


def _resolve(url: str) -> URL:
    """The parts are filled in after parsing, so a password may hold any character."""
    if missing := [name for name in _VARIABLE.findall(url) if name not in os.environ]:
        raise ChronoRecError(f"The database URL needs the environment variable {missing[0]}.")

    def filled(part: str | None) -> str | None:
        return part and _VARIABLE.sub(lambda match: os.environ[match[1]], part)

    if _VARIABLE.fullmatch(url):
        return _parse(filled(url) or "")
    parsed = _parse(url)
    return parsed.set(
        username=filled(parsed.username),
        password=filled(parsed.password),
        host=filled(parsed.host),
        database=filled(parsed.database),
        query={name: filled(str(value)) or "" for name, value in parsed.query.items()},
    )


def _parse(url: str) -> URL:
    try:
        return make_url(url)
    except (ArgumentError, ValueError):
        raise ChronoRecError(
            "The database URL is not of the form postgresql://user:${PASSWORD}@host:5432/name."
        ) from None

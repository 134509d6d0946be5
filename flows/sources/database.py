"""Running a user's query. Secrets stay in the environment, and out of every message."""

import os
import re
from itertools import chain, count
from pathlib import Path

import polars as pl
from sqlalchemy import URL, NullPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError, SQLAlchemyError

from ...components.errors import ChronoRecError, TransientError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_MARK = "7350918264"
_NUMBERED = re.compile(rf"{_MARK}(\d{{3}})")
_SECRET_OPTION = re.compile("pass|pwd|secret|token|key|credential|odbc_connect", re.IGNORECASE)
_ROWS_A_BATCH = 200_000


def storable(url: str) -> str:
    """The URL as params.yaml may hold it: with no secret, and a SQLite file by its full path."""
    if _VARIABLE.fullmatch(url):
        return url
    parsed = _parse(_numbered(url))
    if any(_NUMBERED.sub("", secret) for secret in _secrets(parsed)):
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
        raise TransientError(f"The database {target.database} is not a file.")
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
        secrets = [*_secrets(target), *(os.environ[name] for name in _VARIABLE.findall(url))]
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            cause = cause.replace(secret, "***")
        kind = TransientError if isinstance(error, OperationalError) else ChronoRecError
        raise kind(f"The query on {url} failed: {cause[:400]}") from None


def _resolve(url: str) -> URL:
    """The parts are filled in after parsing, so a password may hold any character."""
    if missing := [name for name in _VARIABLE.findall(url) if name not in os.environ]:
        raise ChronoRecError(f"The database URL needs the environment variable {missing[0]}.")
    if whole := _VARIABLE.fullmatch(url):
        return _parse(os.environ[whole[1]])
    parsed, names = _parse(_numbered(url)), _VARIABLE.findall(url)

    def filled(part: str | None) -> str:
        return _NUMBERED.sub(lambda match: os.environ[names[int(match[1])]], part or "")

    host, port = filled(parsed.host), filled(str(parsed.port or "")).strip()
    if not port and host.count(":") == 1:
        host, port = host.split(":")
    if port and not port.isdecimal():
        raise ChronoRecError(f"The port of the database URL {url} is not a number.")
    return URL.create(
        filled(parsed.drivername),
        filled(parsed.username) or None,
        filled(parsed.password) or None,
        host or None,
        int(port) if port else None,
        filled(parsed.database) or None,
        {
            filled(name): filled(value) if isinstance(value, str) else [*map(filled, value)]
            for name, value in parsed.query.items()
        },
    )


def _numbered(url: str) -> str:
    """With a number for each variable, since digits are valid in every part of a URL."""
    places = count()
    return _VARIABLE.sub(lambda _: f"{_MARK}{next(places):03}", url)


def _secrets(url: URL) -> list[str]:
    options = (url.normalized_query[name] for name in url.query if _SECRET_OPTION.search(name))
    return list(filter(None, chain([url.password], *options)))


def _parse(url: str) -> URL:
    try:
        return make_url(url)
    except (ArgumentError, ValueError):
        raise ChronoRecError(
            "The database URL is not of the form postgresql://user:${PASSWORD}@host:5432/name."
        ) from None

"""The options that say how a log is read, which `init` and `inspect` share."""

import inspect as introspection
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from ...components.errors import ChronoRecError

Column = Annotated[str | None, Option(metavar="COLUMN", help="Default: found by its name.")]
Columns = Annotated[str | None, Option(metavar="A,B", help="Of the catalogue. Default: found.")]
_LISTS = {"context_cols", "text_cols", "attribute_cols", "positive_values", "header"}


def text_option(metavar: str, about: str) -> Any:
    return Option(None, metavar=metavar, help=about)


def _reading_options(
    items: Annotated[Path | None, Option(help="The catalogue: one row an item.")] = None,
    database: str | None = text_option("URL", "A SQLAlchemy URL. Write a secret as '${NAME}'."),
    query: str | None = text_option("SQL", "Selects the events from --database."),
    items_query: str | None = text_option("SQL", "Selects the catalogue from --database."),
    user_col: Column = None,
    item_col: Column = None,
    time_col: Column = None,
    label_col: Column = None,
    no_label: Annotated[bool, Option("--no-label", help="Every event is a positive.")] = False,
    positive_from: float | None = text_option("RATING", "The least rating that is a positive."),
    positive_values: str | None = text_option("A,B", "The event types that are positives."),
    context_cols: str | None = text_option("A,B", "Event columns that are known before the click."),
    quantity_col: Column = None,
    session_col: str | None = text_option("COLUMN", "Makes histories of the rows without a user."),
    filters: Annotated[
        list[str] | None, Option("--filter", metavar="'PRICE > 0'", help="May be repeated.")
    ] = None,
    catalog_id_col: Column = None,
    text_cols: Columns = None,
    attribute_cols: Columns = None,
    vector_col: Column = None,
    recommend_unlisted: Annotated[
        bool | None,
        Option(
            "--recommend-unlisted/--catalog-only",
            help="Whether items outside the catalogue may be recommended. Default: no.",
        ),
    ] = None,
    timezone: str | None = text_option("ZONE", "Such as Asia/Shanghai. Default: UTC."),
    day_first: Annotated[
        bool | None, Option("--day-first/--month-first", help="In dates such as 01/02/2024.")
    ] = None,
    time_format: str | None = text_option(
        "PATTERN", "For strftime, if the times are not recognised."
    ),
    header: str | None = text_option("A,B", "The columns of CSV event files that have no header."),
    encoding: Annotated[
        Literal["utf-8", "utf-16", "latin-1"] | None, Option(help="Of CSV files.")
    ] = None,
) -> None:
    """Only its signature is used."""


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """They take the place of the command's **options."""
    own, shared = (introspection.signature(one).parameters for one in (command, _reading_options))
    parameters = [*list(own.values())[:-1], *shared.values()]
    vars(command)["__signature__"] = introspection.Signature(parameters)
    command.__annotations__ |= _reading_options.__annotations__
    return command


def as_settings(options: dict[str, Any]) -> dict[str, Any]:
    """An option that is not given is left to be found. A column named "" is none."""
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() & _LISTS:
        given[name] = [part.strip() for part in given[name].split(",") if part.strip()]
    given |= {name: None for name, value in given.items() if value == "" and name.endswith("_col")}
    if given.pop("no_label") and given.setdefault("label_col", None):
        raise ChronoRecError("Give --label-col or --no-label, not both.")
    return given

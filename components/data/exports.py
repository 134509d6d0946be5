"""Reading the event files that a user exports."""

from pathlib import Path

import polars as pl

from .catalog import catalog_columns, described_by_events
from .event_rows import LeftOut, columns_read, read_events, wanted_rows
from .reading.files import read_tables
from .reading.growing import planned
from .reading.sources import event_files
from .reading.table import Reading
from .settings import DataSettings


def read_exports(
    settings: DataSettings, base: Path, left_out: LeftOut
) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
    """The events, and what each file says of its items if the files are the catalogue too."""
    columns = columns_read(settings) + catalog_columns(settings) * settings.events_describe_items
    events, described = [], []
    reading = Reading(settings.encoding, settings.header, columns)
    files = list(planned.get() or event_files(settings.events, base))
    for table in read_tables(files, reading):
        events.append(read_events(table, settings, left_out))
        if settings.events_describe_items:
            kept = list(wanted_rows(table, settings).values())
            described.append(described_by_events(table.excusing(kept), settings))
    return pl.concat(events), described

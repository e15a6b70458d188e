"""What to do when a cell of a table that is being scored cannot be read."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

import pyarrow as pa

from rarebird.data.column_profile import ColumnProfile
from rarebird.data.columns import refuse_strays
from rarebird.engine import Engine
from rarebird.features.encoding import Encoding
from rarebird.io.parsing.cells import Cells
from rarebird.io.parsing.column_types import Datetime
from rarebird.io.parsing.unreadable import UnreadableCell

# Gives one column's cells, for each file or frame under its name.
ColumnReader = Callable[[str], Mapping[str, Iterable[pa.Table]]]


def _order_shown(name: str, read: ColumnReader) -> bool | None:
    profile = ColumnProfile()
    for table in (table for tables in read(name).values() for table in tables):
        profile.merge(ColumnProfile.of(cells := Cells.in_table(table, name), cells.hashes()))
    return profile.day_first


def with_orders_shown[Result](
    score: Callable[[dict[str, bool]], Result], encoding: Encoding, orders: dict[str, bool], read: ColumnReader
) -> Result:
    """Call `score` with whether each column of dates has the day first.

    If training's dates did not show it, a row's may not either, yet its whole column can. Any other cell that
    cannot be read is refused with its place. Both take another pass, which a sound table is spared.
    """
    while True:
        try:
            return score(orders)
        except UnreadableCell as error:
            name, column_type = error.column, encoding.with_day_first(orders).types[error.column]
            is_open = isinstance(column_type, Datetime) and column_type.day_first is None
            if is_open and (order := _order_shown(name, read)) is not None:
                orders = orders | {name: order}
                continue
            for where, tables in read(name).items():
                refuse_strays(name, column_type, tables, where)
            raise


def map_frame[Result](
    task: Callable[[Encoding, pa.Table], Result], encoding: Encoding, table: pa.Table, engine: Engine
) -> list[Result]:
    """As `Engine.map_batches`, with the encoding that the whole table needs."""

    def score(orders: dict[str, bool]) -> list[Result]:
        return engine.map_batches(partial(task, encoding.with_day_first(orders)), table)

    return with_orders_shown(score, encoding, {}, lambda _: {"The frame": [table]})

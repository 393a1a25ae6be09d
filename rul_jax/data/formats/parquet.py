"""Parquet tables. A column of lists holds a snapshot in each row."""

from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs

from rul_jax.data import limits
from rul_jax.data.formats.stated import Fact, Recording, Series


def read(path: Path) -> list[Recording]:
    source = pl.scan_parquet(path, glob=False)
    rows, columns = source.select(pl.len()).collect().item(), len(source.collect_schema())
    is_wide = columns > 2 * limits.CHANNELS
    limits.check_table(*((1, rows * columns) if is_wide else (columns, rows)))
    table = source.collect()
    facts = tuple(Fact(key, value[:200]) for key, value in pl.read_parquet_metadata(path).items())
    stamps = _stamps(table)
    times = (
        ()
        if stamps is None
        else tuple(stamps.head(limits.SNAPSHOTS * (is_wide or _has_lists(table))))
    )
    if is_wide:
        return [
            Recording([Series("", table.select(cs.numeric()).to_numpy(), row_times=times)], facts)
        ]
    if _has_lists(table):
        lists = table.select(cs.list() | cs.array())
        series = [Series(c.name, np.array(c.to_list(), float), row_times=times) for c in lists]
        scalars = (Fact(c.name, c[0]) for c in table.select(cs.numeric()) if c.n_unique() == 1)
        return [Recording(series, (*facts, *scalars))]
    elapsed = table.select(cs.duration().dt.total_nanoseconds())
    series = [Series(column.name, column.to_numpy(), "ns") for column in elapsed]
    numbers = table.select(cs.numeric().cast(pl.Float64))
    texts = table.select((cs.string() | cs.categorical()).cast(pl.String).fill_null(""))
    series += [Series(column.name, column.to_numpy()) for column in (*numbers, *texts)]
    return [Recording(series, facts, stamps)]


def _has_lists(table: pl.DataFrame) -> bool:
    return bool(table.select(cs.list() | cs.array()).width)


def _stamps(table: pl.DataFrame) -> pl.Series | None:
    dated = table.select(cs.datetime().dt.to_string("iso:strict"))
    return dated.to_series() if dated.width else None

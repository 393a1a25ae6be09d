"""Parsing many files of one known, regular table in one query, which is far quicker than one by one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from rul_jax.system import files


def parse(
    paths: Sequence[Path], header: bytes, width: int, kept: int, most_bytes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the last `kept` columns as [files, kept, rows], and each file's first row.

    Raises ValueError or a Polars error if any file is irregular.
    """
    bodies, heads = [], []
    for path in paths:
        content = files.first_bytes(path, most_bytes)
        if not (
            len(content) < most_bytes and content.startswith(header) and content.endswith(b"\n")
        ):
            raise ValueError("a file is unusually large, is cut off or has another header")
        start = content.index(b"\n") + 1 if header else 0
        bodies.append(memoryview(content)[start:])
        heads.append(content[start : content.index(b"\n", start)])
    separator = ";" if b";" in heads[0] else ","
    first_rows = np.array([head.split(separator.encode()) for head in heads], np.float32)
    names = list(map(str, range(width)))
    # One buffer parses faster than a list of paths.
    table = pl.scan_csv(
        b"".join(bodies), has_header=False, separator=separator, quote_char=None,
        schema=dict.fromkeys(names, pl.Float32),
    ).select(names[-kept:]).collect()  # fmt: skip
    signals = table.to_numpy(order="fortran").T.reshape(kept, len(paths), -1).swapaxes(0, 1)
    # Equal first rows show that no file's missing rows were made up by another's.
    is_aligned = np.array_equal(signals[:, :, 0], first_rows[:, width - kept :])
    if not is_aligned or any(table.null_count().row(0)):
        raise ValueError("the files differ in length")
    return signals, first_rows

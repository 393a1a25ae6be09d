"""Reading one snapshot from each kind of file. A library is imported only when its format turns up."""

import itertools
import re
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from rul_jax.data import limits
from rul_jax.data.formats.columns import stated_rate_hz, to_snapshot
from rul_jax.data.formats.snapshot import BadFileError, Snapshot
from rul_jax.data.formats.variables import RATE_KEY, as_matrix, from_variables
from rul_jax.data.text import tables, timestamps
from rul_jax.errors import InputError

_LABEL_BEFORE_TIME = re.compile(r'[\s,;"]*\n[a-z _"]*[:=,;\t][\s,;"]*(?=\d\d?:\d\d)', re.IGNORECASE)


def _text(path: Path) -> Snapshot:
    table = tables.read_table(path)
    rate_hz, stamp = stated_rate_hz(table.preamble), ""
    if table.stamps is not None and len(table.stamps):
        stamp = table.stamps[0] or ""
        first_s, last_s = (_time_of_day_s(text or "") for text in (stamp, table.stamps[-1]))
        if not rate_hz and (last_s - first_s) % 86_400 > 0:
            rate_hz = float(f"{(len(table.stamps) - 1) / ((last_s - first_s) % 86_400):.4g}")
    if not timestamps.has_date(stamp):
        # Often the date and the time stand on lines of their own, each after a label.
        stamp = _LABEL_BEFORE_TIME.sub(" ", table.preamble)
    return to_snapshot(table.columns, table.names, table.units, rate_hz)._replace(recorded=stamp)


def _time_of_day_s(text: str) -> float:
    """Only a clock with fractions of a second can give a sample rate."""
    match = re.search(r"(\d\d?):(\d\d):(\d\d[.,]\d{3,})", text)
    if not match:
        return np.nan
    return 3600 * int(match[1]) + 60 * int(match[2]) + float(match[3].replace(",", "."))


def _npy(path: Path) -> Snapshot:
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    if array.dtype.names:
        return from_variables({name: array[name] for name in array.dtype.names})
    return to_snapshot(as_matrix(array))


def _npz(path: Path) -> Snapshot:
    with zipfile.ZipFile(path) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
    limits.check("The archive", "bytes when unpacked", size, limits.FILE_BYTES)
    with np.load(path, allow_pickle=False) as variables:
        return from_variables(variables)


def _matlab(path: Path) -> Snapshot:
    import h5py
    import pymatreader
    import scipy.io

    if h5py.is_hdf5(path):
        sizes: list[int] = []
        with h5py.File(path) as file:
            file.visititems(lambda _, item: sizes.append(getattr(item, "size", None) or 0))
    else:
        sizes = [int(np.prod(shape)) for _, shape, _ in scipy.io.whosmat(path)]
    limits.check("The file", "values", sum(sizes), limits.VALUES)
    return from_variables(pymatreader.read_mat(str(path)))


def _parquet(path: Path) -> Snapshot:
    source = pl.scan_parquet(path, glob=False)
    rows = source.select(pl.len()).collect().item()
    limits.check_table(len(source.collect_schema()), rows)
    table = source.collect()
    numbers = table.select(pl.selectors.numeric().cast(pl.Float64))
    metadata = pl.read_parquet_metadata(path)
    rate_hz = stated_rate_hz(
        "\n".join(f"{key}: {value}" for key, value in metadata.items() if RATE_KEY.fullmatch(key))
    )
    recorded = ""
    for clock in table.select(pl.selectors.datetime()).iter_columns():
        span_ns = np.ptp(clock.dt.epoch("ns").to_numpy())
        recorded = str(clock[0])
        if span_ns and not rate_hz:
            rate_hz = float(f"{(rows - 1) * 1e9 / span_ns:.5g}")
    snapshot = to_snapshot(numbers.to_numpy().T, numbers.columns, rate_hz=rate_hz)
    return snapshot._replace(recorded=recorded)


def _wav(path: Path) -> Snapshot:
    import soundfile

    with soundfile.SoundFile(path) as file:
        limits.check_table(file.channels, file.frames)
        signal = file.read(dtype="float32", always_2d=True).T
        return Snapshot(signal, (), float(file.samplerate), recorded=file.date)


def _tdms(path: Path) -> Snapshot:
    import nptdms

    with nptdms.TdmsFile.open(path) as file:
        found = [
            c
            for group in file.groups()
            for c in group.channels()
            if len(c) >= limits.MIN_SAMPLES and c.dtype.kind in "iuf"
        ]
        if not found:
            raise BadFileError("holds no channel with samples")
        limits.check("The file", "values", sum(map(len, found)), limits.VALUES)
        # Slower channels, such as a temperature, are not vibration.
        step_s = min(c.properties.get("wf_increment", np.inf) for c in found)
        channels = [c for c in found if c.properties.get("wf_increment", np.inf) == step_s]
        length = min(map(len, channels))
        signal = np.array([channel[:length] for channel in channels])
    start = channels[0].properties.get("wf_start_time")
    # LabVIEW writes a step of 1 s and a start in 1904 where it knows neither.
    rate_hz = 1 / step_s if 0 < step_s < 1 else None
    snapshot = to_snapshot(signal, [c.name for c in channels], rate_hz=rate_hz)
    return snapshot._replace(recorded=str(start or ""))


def _labview(path: Path) -> Snapshot:
    import lvm_read

    # `lvm_read.read` would load and write pickles beside the file.
    text = tables.read_text(path)
    limits.check_table(1, text.count("\n"))
    # To that library a blank line starts a new segment, so drop those that no header follows.
    lines = [line.rstrip(" ") for line in text.split("\n")]
    kept = [
        line
        for line, following in itertools.pairwise([*lines, ""])
        if line.strip() or following[:1].isalpha()
    ]
    content = lvm_read.read_str("\n".join(kept) + "\n")
    segments = [content[i] for i in range(content["Segments"]) if len(content[i]["data"])]
    first, data = segments[0], np.concatenate([segment["data"] for segment in segments])
    named = [
        (i, name)
        for i, name in enumerate(first["Channel names"][: data.shape[1]])
        if name != "Comment" and np.isfinite(data[:, i]).any()
    ]
    step_s = next(
        (step for step in first["Delta_X"] if isinstance(step, float) and 0 < step < 1), None
    )
    snapshot = to_snapshot(
        data[:, [i for i, _ in named]].T,
        [name for _, name in named],
        rate_hz=step_s and float(f"{1 / step_s:.5g}"),
    )
    return snapshot._replace(recorded=f"{content.get('Date', '')} {content.get('Time', '')}")


READERS: dict[str, Callable[[Path], Snapshot]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".dat", ".asc", ""), _text),
    ".npy": _npy,
    ".npz": _npz,
    ".mat": _matlab,
    ".parquet": _parquet,
    ".pq": _parquet,
    ".wav": _wav,
    ".tdms": _tdms,
    ".lvm": _labview,
}


def extension(name: str) -> str:
    """Return a file's extension in lower case. The end of `2004.02.12.10.32.39` is not one."""
    suffix = Path(name).suffix.lower()
    return "" if suffix[1:].isdecimal() else suffix


def read_snapshot(path: Path) -> Snapshot:
    """Read a file by its extension, or raise BadFileError with the cause."""
    try:
        tables.check_size(path)
        with warnings.catch_warnings(action="ignore"):
            return READERS[extension(path.name)](path)
    except (BadFileError, MemoryError):
        raise
    except InputError as error:
        raise BadFileError(str(error).rstrip("."), "too_large") from None
    # Each library has its own errors for a damaged file.
    except (Exception, pl.exceptions.PanicException) as error:
        detail = str(error).partition("\n")[0][:120]
        raise BadFileError(f"damaged or cut off ({type(error).__name__}: {detail})") from None

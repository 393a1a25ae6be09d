"""Reading one snapshot from each kind of file. A library is imported only when its format turns up."""

import re
import warnings
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from rul_jax.data import limits, tables, timestamps
from rul_jax.data.columns import stated_rate_hz, to_snapshot
from rul_jax.data.snapshot import BadFileError, Snapshot
from rul_jax.errors import InputError

_RATE_KEY = re.compile(r"fs|sr|(sampl(e|ing)_?)?(rate|freq|frequency)(_?hz)?", re.IGNORECASE)
_TIME_KEY = re.compile(r"(start_?)?(date_?)?(time|date)(_?stamp)?", re.IGNORECASE)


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
        stamp = re.sub(
            r"[\s,;\"]*\n[a-z _\"]*[:=,;\t][\s,;\"]*(?=\d\d?:\d\d)",
            " ",
            table.preamble,
            flags=re.IGNORECASE,
        )
    return to_snapshot(table.columns, table.names, table.units, rate_hz)._replace(recorded=stamp)


def _time_of_day_s(text: str) -> float:
    """Only a clock with fractions of a second can give a sample rate."""
    match = re.search(r"(\d\d?):(\d\d):(\d\d[.,]\d{3,})", text)
    return (
        3600 * int(match[1]) + 60 * int(match[2]) + float(match[3].replace(",", "."))
        if match
        else np.nan
    )


def _matrix(array: np.ndarray) -> np.ndarray:
    """Return [channels, samples]: the longer side is time."""
    array = np.atleast_2d(np.squeeze(array))
    if array.ndim > 2 or array.dtype.kind not in "iuf":
        raise BadFileError(
            f"holds {array.dtype} of shape {list(array.shape)}, not one snapshot of real numbers"
        )
    return array if array.shape[1] >= array.shape[0] else array.T


def _from_variables(variables: Mapping[str, Any]) -> Snapshot:
    """Take the longest arrays as channels, and look for a rate and a date among the rest."""
    arrays = {
        name: np.asarray(value)
        for name, value in _leaves(variables).items()
        if not name.startswith("__")
    }
    scalars = {name: array.item() for name, array in arrays.items() if array.size == 1}
    rate_hz = next(
        (
            float(v)
            for k, v in scalars.items()
            if _RATE_KEY.fullmatch(k) and isinstance(v, int | float)
        ),
        None,
    )
    recorded = next(
        (str(value) for name, value in scalars.items() if _TIME_KEY.fullmatch(name)), ""
    )
    signals = {
        name: _matrix(a)
        for name, a in arrays.items()
        if a.size >= limits.MIN_SAMPLES and a.dtype.kind in "iuf"
    }
    if not signals:
        raise BadFileError("holds no array of samples")
    longest = max(signal.shape[1] for signal in signals.values())
    signals = {name: signal for name, signal in signals.items() if signal.shape[1] == longest}
    names = [
        name if len(signal) == 1 else f"{name} {i}"
        for name, signal in signals.items()
        for i in range(len(signal))
    ]
    snapshot = to_snapshot(np.concatenate(list(signals.values())), names, rate_hz=rate_hz)._replace(
        recorded=recorded
    )
    # One matrix does not name its channels, and its own name often changes from file to file.
    is_one_matrix = (
        len({name.rpartition(" ")[0] for name in snapshot.channels}) == 1
        and " " in snapshot.channels[0]
    )
    return (
        snapshot._replace(channels=()) if is_one_matrix or len(snapshot.channels) == 1 else snapshot
    )


def _leaves(variables: Mapping[str, Any]) -> dict[str, Any]:
    """Lift the fields of structs to the top, and skip cell arrays."""
    leaves: dict[str, Any] = {}
    for name, value in variables.items():
        if isinstance(value, Mapping):
            leaves |= {
                f"{name}.{field}" if field in leaves else field: v
                for field, v in _leaves(value).items()
            }
        elif not isinstance(value, list):
            leaves[name] = value
    return leaves


def _npy(path: Path) -> Snapshot:
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    if array.dtype.names:
        return _from_variables({name: array[name] for name in array.dtype.names})
    return to_snapshot(_matrix(array))


def _npz(path: Path) -> Snapshot:
    with zipfile.ZipFile(path) as archive:
        limits.check(
            "The archive",
            "bytes when unpacked",
            sum(entry.file_size for entry in archive.infolist()),
            limits.FILE_BYTES,
        )
    with np.load(path, allow_pickle=False) as variables:
        return _from_variables(variables)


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
    return _from_variables(pymatreader.read_mat(str(path)))


def _parquet(path: Path) -> Snapshot:
    source = pl.scan_parquet(path, glob=False)
    rows = source.select(pl.len()).collect().item()
    limits.check("The file", "values", rows * len(source.collect_schema()), limits.VALUES)
    table = source.collect()
    numbers = table.select(pl.selectors.numeric().cast(pl.Float64))
    metadata = pl.read_parquet_metadata(path)
    rate_hz = stated_rate_hz(
        "\n".join(f"{key}: {value}" for key, value in metadata.items() if _RATE_KEY.fullmatch(key))
    )
    recorded = ""
    for clock in table.select(pl.selectors.datetime()).iter_columns():
        span_ns = np.ptp(clock.dt.epoch("ns").to_numpy())
        recorded, rate_hz = (
            str(clock[0]),
            rate_hz or (float(f"{(rows - 1) * 1e9 / span_ns:.5g}") if span_ns else None),
        )
    return to_snapshot(numbers.to_numpy().T, numbers.columns, rate_hz=rate_hz)._replace(
        recorded=recorded
    )


def _wav(path: Path) -> Snapshot:
    import soundfile

    with soundfile.SoundFile(path) as file:
        limits.check("The file", "values", file.frames * file.channels, limits.VALUES)
        return Snapshot(
            file.read(dtype="float32", always_2d=True).T,
            (),
            float(file.samplerate),
            recorded=file.date,
        )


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
    return to_snapshot(signal, [c.name for c in channels], rate_hz=rate_hz)._replace(
        recorded=str(start or "")
    )


def _labview(path: Path) -> Snapshot:
    import lvm_read

    # `lvm_read.read` would load and write pickles beside the file.
    content = lvm_read.read_str(tables.read_text(path))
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
    except BadFileError:
        raise
    except InputError as error:
        raise BadFileError(str(error).rstrip("."), "too_large") from None
    except (
        Exception,
        pl.exceptions.PanicException,
    ) as error:  # Each library has its own errors for a damaged file.
        raise BadFileError(
            f"damaged or cut off ({type(error).__name__}: {str(error).partition(chr(10))[0][:120]})"
        ) from None

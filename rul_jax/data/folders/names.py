"""What can be told of a unit's files from their names alone."""

import collections
import functools
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import natsort
from ml_collections import ConfigDict

from rul_jax.config import split_names
from rul_jax.data import formats, limits
from rul_jax.data.text import sheets

_HIDDEN = (".", "~", "$", "__MACOSX")
_FLEET_TABLE = ".fleet.csv"
_DEPTH = 4  # Of subfolders: a year, a month, a day and an hour.
_STORAGE = re.compile(
    r"(.*archiv\w*|.*backups?|old(er)?([-_ ]?files)?|bak|sent|done|processed|uploaded|history|incoming|"
    r"current|raw|data|snapshots|waveforms)([-_ ]?[-_\d]*)|(day|week|month|batch|part)[-_ ]?\d+|"
    r"(19|20)\d\d([-_. ]?\d\d?){0,3}",
    re.IGNORECASE,
)
# A number after one of these words tells a channel, and not a recording.
_TOKEN = re.compile(
    r"(?:channel|chan|ch|ai|axis|sensor|^c)[ _-]?\d{1,2}(?!\d)|[^\W\d_]+?(?=ch\d|\W|\d|_|$)|\d+",
    re.IGNORECASE,
)


def is_hidden(name: str) -> bool:
    return name.startswith(_HIDDEN)


def is_storage(name: str) -> bool:
    """Whether a folder is named like a place where a logger keeps its files, and not like a machine."""
    return bool(_STORAGE.fullmatch(name))


def is_ours(name: str) -> bool:
    """Whether a file is a record such as `log.csv`, or one of our outputs."""
    return sheets.is_record(name) or name.lower().endswith((_FLEET_TABLE, ".html", "simulated.txt"))


def may_be_snapshot(name: str) -> bool:
    return formats.extension(name) in formats.READERS and not (is_hidden(name) or is_ours(name))


def files_in(folder: Path, depth: int = _DEPTH) -> list[str]:
    """Return the relative paths of the files that may be a recorder's, also those in subfolders."""
    with os.scandir(folder) as entries:
        visible = [entry for entry in entries if not is_hidden(entry.name)]
    files = {entry.name for entry in visible if entry.is_file()}
    if "config.json" in files and any(entry.name == "checkpoints" for entry in visible):
        return []  # A workdir.
    outputs = {
        name.removesuffix(_FLEET_TABLE) + ".csv" for name in files if name.endswith(_FLEET_TABLE)
    }
    found = sorted(name for name in files - outputs if not is_ours(name))
    subfolders = sorted(e.name for e in visible if depth and e.is_dir(follow_symlinks=False))
    found += [f"{sub}/{name}" for sub in subfolders for name in files_in(folder / sub, depth - 1)]
    limits.check(folder, "files", len(found), limits.SNAPSHOTS)
    return found


def base(name: str) -> str:
    return name.rpartition("/")[2]


def stem(name: str) -> str:
    name = base(name)
    return name[: len(name) - len(formats.extension(name))]


def family(name: str) -> str:
    """Files that one recorder named alike are a family, in whichever subfolder."""
    return re.sub(r"\d+", "#", base(name).casefold())


def in_order(names: Iterable[str]) -> list[str]:
    """Sort by name, with numbers as numbers. Where subfolders repeat names, they come first, one by one."""
    ordered = natsort.natsorted(names, key=base, alg=natsort.ns.IGNORECASE)
    if 3 * len(set(map(base, ordered))) > 2 * len(ordered):
        return ordered
    key = natsort.natsort_keygen(alg=natsort.ns.IGNORECASE)
    return sorted(ordered, key=lambda name: ("/" not in name, key(name.rpartition("/")[0])))


def channel_words(data: ConfigDict) -> tuple[str, ...]:
    return () if data.channel_files == "none" else tuple(split_names(data.channel_files))


@functools.cache
def _word_pattern(words: tuple[str, ...]) -> re.Pattern[str]:
    """Match the last of the words that is not part of a longer word or number."""

    def bounded(word: str) -> str:
        before, after = (r"\d" if end.isdigit() else r"[^\W\d_]" for end in (word[0], word[-1]))
        return rf"(?<!{before})" * (not re.match(r"\D+\d", word)) + rf"{re.escape(word)}(?!{after})"

    return re.compile(rf".*({'|'.join(map(bounded, words))})", re.IGNORECASE | re.DOTALL)


def with_words(name: str, words: tuple[str, ...]) -> list[str]:
    """Return a file's path with each channel's word in place of its own, or nothing if it has none."""
    start = name.rfind("/", 0, max(0, name.rfind("/"))) + 1  # The word may be its folder's name.
    match = _word_pattern(words).match(name, start, len(name) - len(formats.extension(name)))
    if not match:
        return []
    own = match[1]
    if own not in words:  # The files spell the words in another letter case.
        words = tuple(
            map(str.upper if own.isupper() else str.lower if own.islower() else str.title, words)
        )
    return [name[: match.start(1)] + word + name[match.end(1) :] for word in words]


def channel_files(path: Path, data: ConfigDict) -> list[Path]:
    """Return all files of the snapshot that this one belongs to. The first stands for it."""
    words = channel_words(data)
    return list(map(Path, with_words(path.as_posix(), words))) or [path] if words else [path]


def _tokens(name: str) -> list[str]:
    folders = [part for part in name.split("/")[:-1] if not is_storage(part)]
    return [*folders, *_TOKEN.findall(stem(name))]


def differing_words(names: Sequence[str]) -> list[str]:
    """Return the one word in which these names differ, for each of them; or nothing."""
    tokens = list(map(_tokens, names))
    if len(set(map(len, tokens))) > 1:
        return []
    columns = [column for column in zip(*tokens, strict=True) if len(set(column)) > 1]
    return natsort.natsorted(set(columns[0])) if len(columns) == 1 else []


def seeming_channels(names: Sequence[str]) -> list[str]:
    """Return the words such as `CH1` and `CH2`, if most numbers come once with each."""
    by_numbers = collections.defaultdict(list)
    for name in names:
        tokens = _tokens(name)
        by_numbers[tuple(t for t in tokens if t.isdecimal() or t.lower() in ("am", "pm"))].append(
            name
        )
    groups = [group for numbers, group in by_numbers.items() if numbers and len(group) > 1]
    if 2 * sum(map(len, groups)) <= len(names):
        return []
    words = differing_words(max(groups[:20], key=len))
    return words if len(words) <= limits.CHANNELS else []

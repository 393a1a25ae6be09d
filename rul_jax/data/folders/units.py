"""Whether a folder is one unit's or a fleet's. A subfolder such as `archive` never displaces its unit."""

import collections
import itertools
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data import formats
from rul_jax.data.folders import names, user_files
from rul_jax.data.folders.listing import Format, Listing
from rul_jax.data.text import sheets, timestamps


def is_unit(path: Path, form: Format, data: ConfigDict) -> bool:
    if form.name != user_files.FORMAT.name:  # The published layouts have no subfolders.
        return bool(form.list_files(path, data).paths)
    loose = list(filter(names.may_be_snapshot, names.files_in(path, depth=0)))
    inner = {
        sub.name: files
        for sub in user_files.subfolders(path)
        if (files := list(filter(names.may_be_snapshot, names.files_in(sub))))
    }
    if not inner:
        return bool(loose)
    if set(map(str.casefold, inner)) <= set(map(str.casefold, names.channel_words(data))):
        return True
    if sheets.find(path, "units.csv"):
        return False
    # A number such as 2001 may be a year's or a machine's.
    numbered = {name: files for name, files in inner.items() if name.isdecimal()}
    others = {name: files for name, files in inner.items() if not names.is_storage(name)}
    others |= numbered if _coincide(numbered) else {}
    if not others:
        return True
    own, _, _ = user_files.sort_out(path, loose, data)
    files = [name for each in others.values() for name in each]
    is_alike = not set(map(names.family, own)).isdisjoint(map(names.family, files))
    # A few loose tables beside the units' folders must not be judged as a unit.
    return len(own) > len(files) or (is_alike and not _coincide(others))


def _coincide(folders: dict[str, list[str]]) -> bool:
    """Whether folders cover the same times or, with no dates, the same numbers."""
    spans = []
    for files in folders.values():
        times_s = timestamps.parse_times(
            [names.stem(name) for name in (files[0], files[-1])], "day_first"
        )
        spans.append(sorted(times_s))
    if np.isfinite(spans).all():
        return any(later[0] <= earlier[1] for earlier, later in itertools.pairwise(sorted(spans)))
    machines = list(map(set, folders.values()))
    return sum(map(len, machines)) > len(set().union(*machines))


def find_units(path: Path, form: Format, data: ConfigDict) -> tuple[Path, dict[str, Listing]]:
    """Return the fleet's root and its units' listings. A unit's own folder makes a fleet of one."""
    if not is_unit(path, form, data):
        return path, user_files.unit_folders(path, form, data)
    listing = form.list_files(path, data)
    return (path.parent, {path.name: listing}) if listing.paths else (path, {})


def why_empty(path: Path, data: ConfigDict) -> str:
    """Say in a sentence why the commonest files under a folder are no snapshots, if there are any."""
    files = names.files_in(path, depth=1)
    if not files:
        return ""
    usual = collections.Counter(map(names.family, files)).most_common(1)[0][0]
    name = next(name for name in files if names.family(name) == usual)
    if formats.extension(name) not in formats.READERS:
        return f"{name}: {formats.unknown_format(formats.extension(name))}"
    strays = user_files.list_files(path, data, [name]).findings
    return "".join(f"{name}: {f.message.removesuffix('; ignored')}." for f in strays[:1])

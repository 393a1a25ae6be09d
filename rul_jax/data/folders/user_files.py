"""Finding the snapshots among whatever lies in a unit's folder."""

import collections
from collections.abc import Sequence
from pathlib import Path

import natsort
from ml_collections import ConfigDict

from rul_jax.data import formats, limits
from rul_jax.data.folders import contents, ordering
from rul_jax.data.folders import names as naming
from rul_jax.data.folders.listing import NO_HABITS, Format, Habits, Listing
from rul_jax.data.folders.names import is_hidden
from rul_jax.data.unit import Finding

_MOST_FAMILIES = 50  # That habits remember.


def list_files(
    path: Path, data: ConfigDict, names: Sequence[str] | None = None, habits: Habits = NO_HABITS
) -> Listing:
    """List a unit's snapshots in order: all of them, or those among `names`."""
    if names is None:
        names = naming.files_in(path)
    else:
        bases = {name: naming.base(name) for name in names}
        names = [
            name for name in bases if not (is_hidden(bases[name]) or naming.is_ours(bases[name]))
        ]
    names, findings = _first_channels(path, names, data)
    snapshots, strays, habits = sort_out(path, names, data, habits)
    listing = ordering.arrange(path, snapshots, data, habits)
    return listing._replace(findings=(*findings, *strays, *listing.findings))


def _first_channels(
    path: Path, names: Sequence[str], data: ConfigDict
) -> tuple[Sequence[str], list[Finding]]:
    """With a file per channel, the first channel's file stands for the snapshot."""
    if not (words := naming.channel_words(data)):
        return names, []
    leads = {name: "".join(naming.with_words(name, words)[:1]) for name in names}
    present = {
        lead for lead in leads.values() if lead and (lead in leads or (path / lead).exists())
    }
    findings = [
        Finding(
            "stray",
            name,
            f"{lead} is missing; ignored" if lead else "not in data.channel_files; ignored",
        )
        for name, lead in leads.items()
        if lead not in present
    ]
    return sorted(present), findings


def sort_out(
    path: Path, names: Sequence[str], data: ConfigDict, habits: Habits = NO_HABITS
) -> tuple[list[str], list[Finding], Habits]:
    """Split files into snapshots and strays.

    A family counts if some file in it holds a snapshot like those of the largest family. So a
    damaged file keeps its place among its family, and `notes2.txt` does not take one.
    """
    families = collections.defaultdict(list)
    for name in names:
        families[naming.family(name)].append(name)
    largest_first = sorted(families, key=lambda family: -len(families[family]))
    glances = {
        family: _best_glance(path, families[family], data)
        for family in largest_first
        if family not in habits.families
        and formats.extension(families[family][0]) in formats.READERS
    }
    shapes = {family: each.shape for family, each in glances.items() if each.shape}
    usual = (
        (habits.channels, habits.samples)
        if habits.channels
        else next(iter(shapes.values()), (0, 0))
    )
    kept = [f for f, shape in shapes.items() if shape[0] == usual[0] and 2 * shape[1] > usual[1]]
    if usual[0]:
        known = [*habits.families, *kept][:_MOST_FAMILIES]
        rate_hz = habits.rate_hz or max(
            (glances[family].rate_hz for family in kept[:1]), default=0.0
        )
        habits = habits._replace(
            channels=usual[0], samples=usual[1], families=known, rate_hz=rate_hz
        )
    else:  # Keep the likeliest family, so that the message can say why it is unreadable.
        kept = [f for f, each in glances.items() if _is_likely(f, len(families[f]), each)][:1]
    wanted = {*kept, *habits.families}
    strays = [
        Finding("stray", name, f"{_why_stray(name, glances.get(family))}; ignored")
        for family in families.keys() - wanted
        for name in families[family]
    ]
    snapshots = [name for family in wanted for name in families.get(family, ())]
    return naming.in_order(sorted(snapshots)), sorted(strays), habits


def _best_glance(path: Path, family: Sequence[str], data: ConfigDict) -> contents.Glance:
    """Look at a few files until one holds a snapshot."""
    seen = []
    for name in ordering.few(family):
        glance = contents.glance(path / name, data)
        if glance.shape and glance.shape[1] >= limits.MIN_SAMPLES:
            return glance
        seen.append(glance._replace(shape=()))
    return seen[0]


def _is_likely(family: str, count: int, glance: contents.Glance) -> bool:
    """Whether files that give no snapshot were meant to: they are a series, or want a setting."""
    kind = glance.fault.kind if glance.fault else ""
    is_series = "#" in family and (count > 1 or kind in ("too_large", "unavailable"))
    return is_series or kind in ("layout", "channels")


def _why_stray(name: str, glance: contents.Glance | None) -> str:
    if glance is None:
        return f"{formats.extension(name)} is an unknown format"
    if glance.fault:
        return str(glance.fault)
    return (
        "not a snapshot like the others" if glance.shape else f"under {limits.MIN_SAMPLES} samples"
    )


FORMAT = Format("custom", list_files, contents.read, wall_clock=True)


def subfolders(root: Path) -> list[Path]:
    paths = [path for path in root.iterdir() if path.is_dir() and not is_hidden(path.name)]
    limits.check(root, "folders", len(paths), limits.UNITS)
    return natsort.natsorted(paths, key=str)


def unit_folders(root: Path, form: Format, data: ConfigDict) -> dict[str, Listing]:
    """List each folder under the root that holds snapshots. A fleet's archive of whole units is none."""
    paths = [
        path
        for path in subfolders(root)
        if not naming.is_storage(path.name)
        or any(map(naming.may_be_snapshot, naming.files_in(path, depth=0)))
    ]
    listings = {path.name: form.list_files(path, data) for path in paths}
    return {name: listing for name, listing in listings.items() if listing.paths}

"""What is kept of reading a snapshot besides its signal, and the findings that follow from that."""

import collections
from collections.abc import Sequence
from typing import TypedDict

from rul_jax.data.folders.listing import Listing
from rul_jax.data.formats import measures
from rul_jax.data.formats.snapshot import DRIFT, Snapshot
from rul_jax.data.unit import Finding, Layout

_NOTABLE_DRIFT = 0.005


class Note(TypedDict, total=False):
    """The cache holds it as JSON, so it has only the keys that apply."""

    kind: str  # Of the fault that leaves the snapshot out,
    message: str  # and its cause.
    recorded: str
    speed_rpm: float
    overruled_hz: float  # The file's rate, where `data.sample_rate_hz` took its place.
    confirms_rate: bool
    remarks: Sequence[str]


def of(snapshot: Snapshot, layout: Layout) -> Note:
    note: Note = {"recorded": snapshot.recorded[:200]}
    remarks, rate_hz = list(snapshot.remarks), layout.sample_rate_hz
    if snapshot.speed_rpm:
        note["speed_rpm"] = snapshot.speed_rpm
    if snapshot.doubt:
        remarks.append(f"{snapshot.doubt}; data.sample_rate_hz={rate_hz:g} is used")
    if snapshot.sample_rate_hz:
        error = abs(snapshot.sample_rate_hz / rate_hz - 1)
        if error > DRIFT:
            note["overruled_hz"] = snapshot.sample_rate_hz
        else:
            note["confirms_rate"] = True
        if _NOTABLE_DRIFT < error <= DRIFT:
            remarks.append(
                f"its rate is within {DRIFT:.0%} of {rate_hz:g} Hz, and is taken as that"
            )
    if snapshot.measures != layout.measures:
        remarks += dict.fromkeys(
            f"converted from {stated} to {usual}"
            for stated in set(snapshot.measures) - {"", *layout.measures}
            for usual in layout.measures
            if usual and measures.factor(stated, usual)
        )
    if snapshot.signal.shape[1] > (1 + 2 * DRIFT) * layout.samples:
        remarks.append(f"only its first {layout.samples:,} samples are read, the usual length")
    if remarks:
        note["remarks"] = remarks
    return note


def findings(listing: Listing, notes: Sequence[Note], layout: Layout) -> list[Finding]:
    """Report each fault, and each remark once, at the first file that it concerns.

    The configured rate overrules the files', unless the first or most of them state it: then the others really differ.
    """
    is_confirmed = sum(("confirms_rate" in note) - ("overruled_hz" in note) for note in notes) > 0
    is_confirmed |= abs(listing.habits.rate_hz / layout.sample_rate_hz - 1) <= DRIFT
    faults, remarked, rate_hz = [], collections.defaultdict(list), layout.sample_rate_hz
    for label, note in zip(listing.labels, notes, strict=True):
        if "kind" in note:
            faults.append(Finding(note["kind"], label, note["message"], left_out=True))
        elif "overruled_hz" in note and is_confirmed:
            message = f"the sample rate is {note['overruled_hz']:g} Hz, not {rate_hz:g} Hz"
            faults.append(Finding("rate", label, message, left_out=True))
        elif "overruled_hz" in note:
            stated = f"it states {note['overruled_hz']:g}"
            remarked[f"{stated} Hz; data.sample_rate_hz={rate_hz:g} is used"].append(label)
        for remark in note.get("remarks", ()):
            remarked[remark].append(label)
    return faults + [
        Finding(
            "reading", files[0], remark + f" (and so in {len(files) - 1:,} more)" * (len(files) > 1)
        )
        for remark, files in remarked.items()
    ]

"""Verdicts in plain words, for the page and the terminal alike."""

import collections
from collections.abc import Iterable

from rul_jax.forecast.alarms import DEGRADING, HEALTHY, REPLACE, UNKNOWN
from rul_jax.report import digits
from rul_jax.serving.fleet_table import FleetRow

STATES = {REPLACE: "Replace now", DEGRADING: "Degrading", UNKNOWN: "Unknown", HEALTHY: "Healthy"}
RAISED = (DEGRADING, REPLACE)
_NO_WEAR = "no sign of wear"
_UNDATED = dict.fromkeys(RAISED, "The time left is not known.") | {
    HEALTHY: "No date can be given yet.",
    UNKNOWN: "",
}


def part_name(part: str) -> str:
    return part.replace("_", " ")


def channel_name(channel: str) -> str:
    return f"channel {channel}" if channel.isdecimal() else channel


def sentence(text: str) -> str:
    """End a phrase. Its first letter stays, since it may begin with a user's name for a column."""
    return text if text.endswith(".") else f"{text}."


def why(row: FleetRow) -> str:
    """Give the reason for the state, and the damaged part unless the reason names it."""
    reason = row.reason or (_NO_WEAR if row.state == HEALTHY else "it could not be judged")
    part = part_name(row.fault or "")
    return reason if part in reason else f"{reason}; the {part} shows damage"


def since(row: FleetRow) -> str:
    if row.since:
        return digits.seen_from(row.since, row.last_measured)
    return "" if row.since_h is None else f"age {digits.measured(row.since_h)}"


def hours_left(row: FleetRow) -> tuple[str, str] | None:
    """Return the median and the 90% interval, if the model has ground for them."""
    if row.rul_h is None or row.rul_h_q05 is None or row.rul_h_q95 is None:
        return None
    return digits.about(row.rul_h), digits.interval(row.rul_h_q05, row.rul_h_q95)


def replace_by(row: FleetRow) -> str:
    """A unit that is to be replaced now gets no later date."""
    if row.state == REPLACE or not row.replace_by:
        return ""
    return digits.seen_from(row.replace_by, row.last_measured)


def is_overdue(row: FleetRow) -> bool:
    if not (replace_by(row) and row.replace_by and row.last_measured):
        return False
    return (row.replace_by - row.last_measured).total_seconds() < 3600 * (row.silent_h or 0)


def finding(row: FleetRow) -> str:
    """Say what state a unit is in, since when, and why."""
    began = {DEGRADING: " since {}", REPLACE: " (since {})"}.get(row.state, "")
    return sentence(f"{STATES[row.state]}{began.format(since(row)) * bool(since(row))}: {why(row)}")


def outlook(row: FleetRow) -> str:
    """Say how long a unit has left, or that this is not known."""
    hours, due = hours_left(row), replace_by(row)
    if not hours:
        return _UNDATED[row.state]
    advice = "it was due for replacement" if is_overdue(row) else "replace it"
    return (
        f"{'Very roughly' if row.rough else 'About'} {hours[0]} left"
        + " when last measured" * row.silent
        + f" (90% interval {hours[1]})."
        + f" For a 1 in 20 risk of failure, {advice} by {due}." * bool(due)
    )


def verdict(row: FleetRow) -> str:
    """Put a unit's row in one line."""
    return f"{finding(row)} {outlook(row)}".strip()


def counted(state: str, amount: int) -> str:
    return f"{amount:,} {'to replace' if state == REPLACE else state}"


def tally(rows: Iterable[FleetRow]) -> str:
    """Count the units in each state, the most urgent first."""
    counts = collections.Counter(row.state for row in rows)
    return ", ".join(counted(s, counts[s]) for s in STATES if counts[s]) or "no units"

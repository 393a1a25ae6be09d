"""What the page says of one unit below its verdict."""

from typing import NamedTuple

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data.records import lives
from rul_jax.pipeline.rows import DOUBTS
from rul_jax.report import digits, words
from rul_jax.report.charts.outlook import LIMIT_HOURS
from rul_jax.report.charts.timeline import Timeline
from rul_jax.serving.fleet_table import FleetRow

_CHANGES_SHOWN = 8


class Change(NamedTuple):
    when: str
    state: str
    why: str


def facts(row: FleetRow, timeline: Timeline, config: ConfigDict, channels: int) -> dict[str, str]:
    """Return each fact that is known, by its heading."""
    last = timeline.last
    found = {
        "Damaged part": damage(timeline, channels),
        "Impacts": _repeats(last["repeat_hz"]),
        "Limit": _limit(timeline, config.data.failure_when),
        "Level": _level(last["level"]) * (last["measurements"] >= config.data.baseline),
        "Velocity": last["velocity_mm_s"] and f"{digits.number(last['velocity_mm_s'])} mm/s RMS",
        "Age": _age(row, timeline),
        "Last measured": _last_measured(row),
    }
    return {heading: text for heading, text in found.items() if text}


def _last_measured(row: FleetRow) -> str:
    if not row.last_measured:
        return ""
    ago = f" ({digits.elapsed(row.silent_h)} ago)" if row.silent_h else ""
    return digits.moment(row.last_measured) + ago


def damage(timeline: Timeline, channels: int) -> str:
    last = timeline.last
    if not last["fault"]:
        return ""
    first = timeline.when(last["fault_since"], last["fault_since_h"], "at ")
    where = f", strongest on {words.channel_name(last['fault_channel'] or '')}" * (channels > 1)
    return f"{words.part_name(last['fault'])}, first found {first}{where}"


def _level(factor: float | None) -> str:
    return f"{factor:,.{int(factor < 10)}f} times its usual level" if factor else ""


def _repeats(repeat_hz: float | None) -> str:
    if repeat_hz is None:
        return ""
    return (
        f"they repeat at {digits.number(repeat_hz)} Hz. To name the part, give machine.speed_rpm with "
        "machine.bearing or machine.teeth."
    )


def _limit(timeline: Timeline, rule: str) -> str:
    if not rule:
        return ""
    column, _, limit = lives.parse_rule(rule)
    excess, name = timeline.column("excess"), f"its limit of {digits.number(limit, 6)}"
    low, median, high = (timeline.last[column] for column in LIMIT_HOURS)
    if not np.isfinite(excess).any():
        return f"{column} has no reading, so {name} is not watched"
    if excess[np.isfinite(excess)][-1] >= 0:
        return f"{column} is past {name}"
    if median is None:
        return f"{column} shows no trend towards {name}"
    interval = digits.interval(low, high)
    return f"{column} reaches {name} in about {digits.about(median)} (90% interval {interval})"


def _age(row: FleetRow, timeline: Timeline) -> str:
    share = row.running_share
    return (
        f"{digits.measured(timeline.last['age_h'])} of running"
        + " since it was replaced" * timeline.was_replaced
        + (f"; lately it ran {share:.0%} of the time" if share and share < 0.95 else "")
    )


def doubts(row: FleetRow, timeline: Timeline) -> list[str]:
    """Return what makes the verdict less sure. A caveat on hours that are not shown is dropped."""
    names = [name for name in DOUBTS if name != "caveat" or words.hours_left(row)]
    texts = filter(None, (timeline.last[name] for name in names))
    return [text for text in texts if text not in (row.reason or "")]


def changes(timeline: Timeline) -> list[Change]:
    """List the latest changes of state or of damaged part, once a unit has been raised."""
    if not np.isin(timeline.states, words.RAISED).any():
        return []
    rows = timeline.rows.filter("changed").tail(_CHANGES_SHOWN).reverse()
    rows = rows.select("time", "age_h", "state", "fault", "reason")
    return [
        Change(
            timeline.when(time, age_h),
            state,
            words.why(FleetRow("", state, fault=fault, reason=reason)),
        )
        for time, age_h, state, fault, reason in rows.iter_rows()
    ]

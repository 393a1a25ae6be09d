"""The rate, speed, unit and time among a file's header lines, attributes and scalars."""

import functools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from rul_jax.data.formats import measures
from rul_jax.data.formats.resolver import roles
from rul_jax.data.formats.resolver.rates import LEAST_PLAUSIBLE_HZ, Rate, of_step
from rul_jax.data.formats.stated import Fact, split_unit, words
from rul_jax.data.text import numbers, timestamps
from rul_jax.errors import InputError

# Matched against a key's words. What remains of the key may name the channel that it speaks of.
_KINDS = {
    "rate": r"(sampl(e|es|ing)|samp|(output )?data|scan|acquisition|acq|digitiz\w+) ?(rate|freq\w*)"
    r"|samples per sec\w*|abtast(rate|frequenz)|\w*chantillonnage|fs|sr|srate|sps|odr|fsamp\w*",
    "step": r"sampl(e|ing) ?(interval|period|time|step)|time ?(step|increment|interval)|[tx] ?interval"
    r"|delta ?[tx]|dt|hresolution|x ?incr\w*|increment|^(ts|interval)$",
    "speed": r"rpm|drehzahl|(shaft|rotation\w*|running|motor|rotor) ?(rate|freq\w*)|speed$",
    "bare": r"^(rate|freq|frequency)$",
}
_PATTERNS = {kind: re.compile(rf"\b(?:{pattern})\b") for kind, pattern in _KINDS.items()}
_NOT_ACTUAL = {"max", "maximum", "min", "minimum", "rated", "limit", "original", "clock", "baud"}
_MEASURE_KEY = re.compile(
    r"((y|vertical|signal|engineering|eng|physical) )?units?( string| label)?|vunit"
)
_TIME_KEY = re.compile(
    r"(wf )?(start|record\w*|acquisition|capture|measurement|trigger|created)? ?"
    r"(date ?time|time ?stamp|date|time|at)?( utc)?|t 0"
)
_AXIS_KEY = re.compile(r"(x|horizontal|abscissa) units?")
# These may also be a link's rate, a recording's duration or the time between files.
_VAGUE_KEY = re.compile(r"data rate|scan rate|sampl\w+ time|time interval|interval|increment|ts")
_VALUE = re.compile(r"\s*(\d+(?:[.,' ]\d+)*(?:[eE][-+]?\d+)?)\s*(\S*)")
_FASTEST_SHAFT_HZ = 500


class Claim(NamedTuple):
    kind: str  # A key of `_KINDS`.
    value: float
    measure: measures.Measure | None
    subject: frozenset[str]  # The key's other words.
    fact: Fact


@functools.lru_cache(maxsize=1024)
def _claim(fact: Fact) -> Claim | None:
    key, unit = split_unit(fact.key)
    bare, suffix = measures.split_suffix(key)
    key_words = " ".join(words(key if suffix == "rpm" else bare))
    for kind, pattern in _PATTERNS.items():
        if pattern.search(key_words):
            value, written_unit = _number(fact.value, fact.unit or unit or suffix)
            subject = frozenset(pattern.sub(" ", key_words).split())
            stated = written_unit or fact.unit or unit or suffix or "rpm" * ("rpm" in key_words)
            stated = "kHz" if stated == "k" else stated
            is_link = re.fullmatch(r"baud|[km]?(bps|bits?/s|b/s)", stated, re.IGNORECASE)
            if 0 < value < math.inf and not (is_link or subject & _NOT_ACTUAL):
                return Claim(kind, value, measures.find(stated), subject, fact)
    return None


def _number(value: str | float, unit: str) -> tuple[float, str]:
    """Return a value and the unit written after it."""
    if not isinstance(value, str):
        return value, ""
    if not (match := _VALUE.match(value)):
        return math.nan, ""
    digits, measure = match[1], measures.find(match[2] or unit)
    if len(set(digits.split(","))) == 1:  # It is repeated for each channel.
        digits = digits.partition(",")[0]
    # Nothing is sampled at 25.600 Hz or turns at 1,480 rpm, so there the mark separates thousands.
    is_plain = not measure or measure.name in ("Hz", "rpm")
    is_grouped = is_plain and re.fullmatch(r"[1-9]\d?[.,]\d{3}|[1-9]\d\d,\d{3}", digits)
    mark = "," if ("," in digits) != bool(is_grouped) else "."
    try:
        return numbers.number(digits, "", mark), match[2]
    except InputError:
        return math.nan, ""


def _claims(facts: Sequence[Fact], *kinds: str) -> list[Claim]:
    return [claim for claim in map(_claim, facts) if claim and claim.kind in kinds]


def stated_rates(facts: Sequence[Fact], name: str = "", others: Sequence[str] = ()) -> list[Rate]:
    """Return what is said of a channel's rate. `tach_fs` speaks of the tachometer alone."""
    own, general = [], []
    for claim in _claims(facts, "rate", "step", "bare"):
        rate = _rate(claim)
        if rate and claim.subject and claim.subject <= set(words(name)):
            own.append(rate)
        elif rate and not _is_of_another(claim.subject, others):
            general.append(rate)
    return own or general


def _is_of_another(subject: frozenset[str], names: Sequence[str]) -> bool:
    if not subject:
        return False
    is_named = any(subject <= set(words(name)) for name in names)
    return is_named or roles.names_other_quantity(sorted(subject))


def _rate(claim: Claim) -> Rate | None:
    quantity, size = (claim.measure.quantity, claim.measure.size) if claim.measure else ("", 1)
    key, value = _key(split_unit(claim.fact.key)[0]), claim.value * size
    is_vague = bool(_VAGUE_KEY.fullmatch(key))
    if claim.kind == "step":
        # LabVIEW writes a step of 1 s where it knows none, and loggers state the time between files.
        if quantity not in ("", "time") or not 1e-10 < value < (0.01 if is_vague else 0.1):
            return None
        return of_step(value, str(claim.fact))._replace(is_vague=is_vague)
    if quantity not in ("", "frequency") or value > 1e10:
        return None
    if claim.kind == "bare":
        is_mains = key != "rate" and isinstance(
            claim.fact.value, str
        )  # Or a drive's, or a shaker's.
        if is_mains or value < LEAST_PLAUSIBLE_HZ:
            return None
        is_vague = key != "rate" or value <= _FASTEST_SHAFT_HZ
    elif value < LEAST_PLAUSIBLE_HZ and "fs" in key.split():  # It also stands for full scale.
        return None if claim.subject else Rate(value, 0.0, str(claim.fact), True)
    return Rate(value, 0.0, str(claim.fact), is_vague)


def is_spectrum(facts: Sequence[Fact]) -> bool:
    """Whether the step from one value to the next is a frequency."""
    units = [step.measure.name for step in _claims(facts, "step") if step.measure]
    units += [str(fact.value) for fact in facts if _AXIS_KEY.fullmatch(_key(fact.key))]
    return any(measures.quantity(unit) == "frequency" for unit in units)


def speed_rpm(facts: Sequence[Fact], sample_rate_hz: float) -> float:
    """Return the shaft's speed, or 0. A bare `rate` beside another sample rate is the shaft's, in hertz."""
    for claim in _claims(facts, "speed"):
        if claim.measure and claim.measure.quantity in ("speed", "frequency"):
            return claim.value * (60 * claim.measure.size)
        if not claim.measure and "speed" not in claim.fact.key.casefold():
            return 60 * claim.value
        if (
            not claim.measure and 100 < claim.value <= 60 * _FASTEST_SHAFT_HZ
        ):  # Less may be per cent.
            return claim.value
    for claim in _claims(facts, "bare"):
        is_rate = claim.fact.key.casefold() == "rate" and not claim.measure
        if is_rate and claim.value <= min(_FASTEST_SHAFT_HZ, sample_rate_hz / 10):
            return 60 * claim.value
    return 0.0


def measure(facts: Sequence[Fact], name: str, others: Sequence[str]) -> str:
    """Return a channel's unit of measure: one stated under its name, or the only one stated for all."""
    own, general = [], set()
    for fact in facts:
        key = _key(fact.key)
        found = measures.find(str(fact.value)) if "unit" in key else None
        if not found or found.quantity in ("time", "frequency"):
            continue
        subject = re.sub(r" ?\bunits?\b ?", "", key)
        if subject and subject == _key(name):
            own.append(found.name)
        elif _MEASURE_KEY.fullmatch(key) and not (subject and subject in map(_key, others)):
            general.add(found.name)
    return own[0] if own else general.pop() if len(general) == 1 else ""


def recorded(facts: Sequence[Fact]) -> str:
    """Return the first date, with the time of day if that is stated apart."""
    texts = [
        fact.value if isinstance(fact.value, str) else f"{fact.value:.0f}"[:13]
        for fact in facts
        if fact.key and _TIME_KEY.fullmatch(_key(fact.key))
    ]
    date = next(filter(timestamps.has_date, texts), "")
    times = (text for text in texts if ":" in text and ":" not in date)
    return date and f"{date} {next(times, '')}".strip()


@functools.lru_cache(maxsize=1024)
def _key(key: str) -> str:
    return " ".join(words(key))

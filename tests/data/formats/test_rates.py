"""The sample rate from a column of times, and from statements that disagree."""

import numpy as np
import pytest
from helpers import noise

from rul_jax.data.formats import measures
from rul_jax.data.formats.resolver.capture import resolve
from rul_jax.data.formats.resolver.choice import Wanted, choose
from rul_jax.data.formats.stated import Fact, Recording, Series


def snapshot_of(time_s, *facts):
    series = [Series("x", noise(len(time_s))), Series("time [s]", time_s)]
    return choose(resolve([Recording(series, facts)])[0], Wanted())


@pytest.mark.parametrize(
    ("rate_hz", "decimals"), [(25_600, 4), (8192, 6), (3200, 3), (800, 3), (48_828, 8)]
)
def test_rounded_times_give_the_true_rate(rate_hz, decimals):
    snapshot = snapshot_of((7.3 + np.arange(4096) / rate_hz).round(decimals))
    assert (snapshot.sample_rate_hz, snapshot.remarks) == (rate_hz, ())


def test_jitter_averages_out():
    time_s = (np.arange(4096) + 0.3 * noise(4096).clip(-1.5, 1.5)) / 400
    assert snapshot_of(time_s).sample_rate_hz == pytest.approx(400, rel=1e-3)


@pytest.mark.parametrize("lost", [slice(100, 101), slice(2000, 2600), slice(7, None, 50)])
def test_lost_samples_do_not_change_the_rate(lost):
    snapshot = snapshot_of(np.delete(np.arange(4096) / 5000, lost))
    assert snapshot.sample_rate_hz == 5000
    assert "jumps" in snapshot.remarks[0]


def test_a_wrong_first_time_does_not_change_the_rate():
    assert snapshot_of(np.append(0, 50 + np.arange(4095) / 5000)).sample_rate_hz == 5000


def test_a_clock_of_whole_seconds_is_one_recording():
    assert snapshot_of(np.arange(300, 5300) // 1000.0).sample_rate_hz == 1000


def test_statements_that_disagree_are_both_quoted():
    snapshot = snapshot_of(np.arange(512) / 5000, Fact("Sample rate", "10", "kHz"))
    assert snapshot.sample_rate_hz is None
    assert snapshot.doubt == (
        "'Sample rate: 10 kHz' gives 10000 Hz, but the column 'time' gives 5000 Hz"
    )


@pytest.mark.parametrize(
    ("step_s", "rate_hz"),
    [(0.000156, 6400), (0.000977, 1024), (1.2207e-4, 8192), (0.000032, 31_250), (0.0003, 3333.333)],
)
def test_a_rounded_step(step_s, rate_hz):
    snapshot = snapshot_of(np.arange(512.0), Fact("Delta_X", step_s))
    assert snapshot.sample_rate_hz == pytest.approx(rate_hz, rel=1e-6)


@pytest.mark.parametrize(
    ("stated", "wanted", "factor"),
    [
        ("g", "m/s^2", 9.80665),
        ("mg", "G", 1e-3),
        ("ips", "mm/s", 25.4),
        ("mV", "Volt", 1e-3),
        ("", "g", 1),
    ],
)
def test_conversions(stated, wanted, factor):
    assert measures.factor(stated, wanted) == pytest.approx(factor)
    assert measures.factor("mm/s", "g") is None

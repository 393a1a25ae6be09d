import jax
import numpy as np
import pytest
import scipy.signal
from helpers import noise

from benchmarks.envelope import scipy_spectra
from rul_jax.signals import envelope

PLAN = envelope.plan(12_288, 12_288, 32, 24)  # One bin is 1 Hz.


def _spectra(signals, shaft_hz=32.0, plan=PLAN):
    return envelope.spectra(plan, signals[:, None], plan.turns(np.full(len(signals), shaft_hz)))[
        :, 0
    ]


def _modulated(cycles, depth=1.0, seed=0):
    return noise(len(cycles), seed=seed) * (1 + depth * np.cos(2 * np.pi * cycles))


def test_power_is_that_of_each_bands_hilbert_envelope():
    x = _modulated(107 * np.arange(PLAN.length) / PLAN.length, 0.2)
    taper = scipy.signal.get_window(("tukey", envelope.TAPER), len(x))
    runs = np.fft.rfft((x - x.mean()) * taper)[:-1].reshape(-1, envelope.FLAT_BINS)
    white = (runs / np.sqrt(np.mean(np.abs(runs) ** 2, 1, keepdims=True))).ravel()
    ours = np.asarray(envelope.power(PLAN, x[None].astype(np.float32)))[0]
    for group, bands in enumerate(PLAN.groups[:-1]):
        squared = 0
        for band in range(bands.start, bands.stop):
            bins = np.arange(len(white))
            passed = white * (bins // PLAN.width == band) * (bins >= PLAN.skipped)
            analytic = scipy.signal.hilbert(np.fft.irfft(passed, PLAN.length))[:: 2 * PLAN.bands]
            relative = np.abs(analytic * PLAN.bands) ** 2 * PLAN.width
            squared = squared + np.minimum(relative, envelope.MOST_POWER)
        _, density = scipy.signal.periodogram(squared, 1, "hann", 2 * PLAN.width)
        expected = density[1:-1] * 3 * PLAN.width / 16
        np.testing.assert_allclose(
            ours[group, 1:], expected, rtol=2e-3, atol=1e-3 * expected.mean()
        )


def test_scores_agree_with_scipy_away_from_hum():
    x = noise(2, PLAN.length)
    ours, expected = _spectra(x, 30.3), scipy_spectra(PLAN, x, 30.3)
    is_blanked = np.abs(ours - expected) > 2e-3
    hz = np.nonzero(is_blanked)[2] / PLAN.per_order * 30.3
    assert is_blanked.mean() < 0.02
    assert (np.minimum(abs((hz + 25) % 50 - 25), abs((hz + 30) % 60 - 30)) < 3.5).all()


def test_coloured_noise_scores_as_a_standard_normal():
    scores = _spectra(scipy.signal.lfilter([1], [1, -0.5, 0.9], noise(16, PLAN.length)))[:, :-1]
    assert abs(scores.mean()) < 0.03
    assert 0.85 < scores.std() < 1.05
    assert (scores > envelope.CLEAR).mean() < 1e-3


def test_a_line_keeps_its_order_at_any_speed_with_no_new_program(caplog):
    time_s = np.arange(PLAN.length) / PLAN.sample_rate_hz
    _spectra(noise(1, PLAN.length))
    with jax.log_compiles():
        for count, shaft_hz in enumerate((21.0, 29.5, 44.0), 1):
            x = np.tile(_modulated(3.58 * shaft_hz * time_s), (count, 1))
            order = _spectra(x, shaft_hz)[0, -2].argmax() / PLAN.per_order
            assert order == pytest.approx(3.58, abs=0.02)
    assert "Compiling" not in caplog.text


def test_hum_is_blanked_and_a_line_one_hertz_away_is_not():
    time_s = np.arange(PLAN.length) / PLAN.sample_rate_hz
    hum, fault = _spectra(np.stack([_modulated(hz * time_s) for hz in (120, 118.8)]))[:, -2]
    assert hum.max() < 4
    assert fault.max() > 12


def test_flat_and_missing_channels_give_zeros():
    x = np.stack([np.full(PLAN.length, 3.3), np.full(PLAN.length, np.nan), noise(PLAN.length)])
    scores = _spectra(x)
    assert not scores[:2].any()
    np.testing.assert_array_equal(scores[2], _spectra(x[2:])[0])


def test_a_drifting_speed_is_followed():
    plan = envelope.plan(4 * 12_288, 12_288, 32, 24)
    time_s = np.arange(4 * 12_288) / 12_288
    turns = [32 * time_s * (1 + drift * (time_s - 4) / 8) for drift in (0, 0.03)]
    steady, drifting = _spectra(np.stack([_modulated(9.46 * t) for t in turns]), plan=plan)[:, -2]
    assert drifting.max() > 0.8 * steady.max()


@pytest.mark.parametrize("samples", [256, 1009, 2560, 146_484, 585_936, 2**24])
@pytest.mark.parametrize(("rate_hz", "shaft_hz"), [(12_000, 250), (97_656, 30), (2560, 2)])
def test_a_plan_uses_most_of_any_snapshot(samples, rate_hz, shaft_hz):
    plan = envelope.plan(samples, rate_hz, shaft_hz, 40)
    assert 0.85 * samples < plan.segments * plan.length <= samples
    assert plan.width >= 3 * envelope.NOISE_BLOCK

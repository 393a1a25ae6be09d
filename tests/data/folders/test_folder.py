"""Folders of snapshot files, the cache and the limits."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from helpers import LAUNCH, config_of, flags, launch, noise
from numpy.lib.format import open_memmap

from rul_jax.data import cache, limits
from rul_jax.data.sources.fleet import load_fleet
from rul_jax.errors import InputError
from rul_jax.system import files


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a").mkdir()
    for number, signal in enumerate(noise(11, 200, 2), 1):
        np.save(tmp_path / "a" / f"{number}.npy", signal)
    return tmp_path


def load(root, **overrides):
    settings = {"root": root, "period_s": 3600, "sample_rate_hz": 1000} | overrides
    return load_fleet(config_of("custom", {f"data.{k}": v for k, v in settings.items()}))[0]


def test_numbered_files_sort_as_numbers_and_strays_do_no_harm(folder):
    for name in ("Thumbs.db", "notes.txt", "notes2.txt", "._3.npy", "photo 1.jpg"):
        (folder / "a" / name).write_text("Oil changed on 3 May, 2 litres.\n")
    (folder / "backup").mkdir()
    unit = load(folder, channels="1")
    np.testing.assert_array_equal(unit.signals[:, 0], noise(11, 200, 2)[..., 1])
    assert unit.age_h.tolist() == list(range(11))


@pytest.mark.parametrize("name", ["2024-03-01_{:03}", "2024-03-01_{:04}"])
def test_a_counter_after_a_date_is_not_a_time(folder, name):
    for path in list((folder / "a").iterdir()):
        path.rename(path.with_stem(name.format(int(path.stem) + 55)))
    assert load(folder).age_h.tolist() == list(range(11))
    with pytest.raises(InputError, match="period_s"):
        load(folder, period_s=0)


def test_bad_files_keep_their_rows(folder):
    (folder / "a/2.npy").write_bytes((folder / "a/2.npy").read_bytes()[:300])
    np.save(folder / "a/4.npy", noise(150, 2))
    np.save(folder / "a/6.npy", noise(200, 3))
    np.save(folder / "a/8.npy", np.array([{"a": 1}] * 200), allow_pickle=True)
    unit = load(folder)
    assert {f.file: f.kind for f in unit.findings} == {
        "2.npy": "unreadable",
        "4.npy": "short",
        "6.npy": "channels",
        "8.npy": "unreadable",
    }
    assert unit.age_h.tolist() == list(range(11))


def test_a_file_past_the_limit_is_refused(folder, monkeypatch):
    np.save(folder / "a/4.npy", noise(2000, 2))
    monkeypatch.setattr(limits, "FILE_BYTES", 5000)
    assert [(f.file, f.kind) for f in load(folder).findings] == [("4.npy", "too_large")]


@pytest.mark.parametrize("missing", ["data.period_s", "data.sample_rate_hz"])
def test_time_and_rate_are_never_guessed(folder, missing, capsys):
    settings = {"data.root": folder, "data.period_s": 60, "data.sample_rate_hz": 1000, missing: 0}
    assert launch("check", "--config=configs/custom.py", *flags(settings)) == 2
    assert f"--config.{missing}" in capsys.readouterr().err


def test_the_cache_notices_a_changed_file_even_with_its_old_time(folder):
    first = load(folder)
    assert isinstance(first.signals.base, np.memmap)
    path = folder / "a/3.npy"
    status = path.stat()
    np.save(path, noise(200, 2, seed=5))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    np.testing.assert_array_equal(load(folder).signals[2], noise(200, 2, seed=5).T)
    np.testing.assert_array_equal(first.signals[2], noise(11, 200, 2)[2].T)


@pytest.mark.parametrize("name", ["signals.f32", "index.json"])
def test_a_cut_off_cache_is_rebuilt(folder, monkeypatch, tmp_path_factory, name):
    monkeypatch.setenv("RUL_JAX_CACHE", str(tmp_path_factory.mktemp("cache")))
    fingerprint = load(folder).fingerprint
    os.truncate(next(files.cache_folder().rglob(name)), 30)
    assert load(folder).fingerprint == fingerprint


def test_the_cache_drops_only_what_has_long_been_unused(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("RUL_JAX_CACHE", str(tmp_path_factory.mktemp("cache")))

    def store(name):
        return cache.cached(name, "1", (1, 1, 64), lambda: [(noise(1, 64), name)])

    store("old"), store("used")
    for index in files.cache_folder().rglob("index.json"):
        os.utime(index, (0, 0))
    store("used")
    cache._drop_unused.cache_clear()
    store("new")
    kept = [json.loads(p.read_text())["notes"] for p in files.cache_folder().rglob("index.json")]
    assert sorted(kept) == [["new"], ["used"]]
    assert len(list(files.cache_folder().rglob("signals.f32"))) == 2


def sparse(path, size):
    with path.open("ab") as file:
        file.truncate(size)


PAST_A_LIMIT = {
    "1.csv": (lambda path: sparse(path, 2**33), "bytes, and the limit is 536,870,912"),
    "2.csv": (
        lambda path: path.write_text("1;2\n" * 17_000_000),
        "rows, and the limit is 16,777,216",
    ),
    "3.npy": (lambda path: open_memmap(path, "w+", np.int8, (2**24, 30)), "values, and the limit"),
    "4.npy": (lambda path: np.save(path, noise(100, 65)), "65 channels, and the limit is 64"),
}


@pytest.mark.skipif(not shutil.which("prlimit"), reason="needs prlimit")
@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_within_a_memory_cap(tmp_path, name):
    write, message = PAST_A_LIMIT[name]
    (tmp_path / "a").mkdir()
    write(tmp_path / "a" / name)
    settings = flags({"data.root": tmp_path, "data.period_s": 60, "data.sample_rate_hz": 1000})
    words = ["prlimit", f"--data={2**30}", *LAUNCH, "check", "--config=configs/custom.py"]
    few_threads = os.environ | {"OPENBLAS_NUM_THREADS": "1", "POLARS_MAX_THREADS": "2"}
    result = subprocess.run([*words, *settings], env=few_threads, capture_output=True, text=True)
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr


def test_a_fleet_may_have_more_units_than_the_soft_limit_on_open_files():
    settings = {
        "data.simulator.pumps": 80,
        "data.simulator.samples": 240,
        "data.window": 240,
        "data.period_s": 1e6,
    }
    words = [*LAUNCH, "check", "--config=configs/pump.py", "--json", *flags(settings)]
    output = subprocess.check_output(["sh", "-c", 'ulimit -Sn 64 && exec "$@"', "sh", *words])
    assert len(json.loads(output)["units"]) == 80

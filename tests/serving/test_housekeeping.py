"""What loggers and people do to a unit's folder changes neither its rows nor its age."""

import shutil

import numpy as np
import pytest

from benchmarks import plant
from rul_jax.data.folders import folder as folders
from rul_jax.data.folders import names

WEAR = plant.wear(80)


def test_a_restart_after_deletion_keeps_the_age_and_the_state(site):
    paths = site.write(range(80), levels=WEAR)
    expected = site.predicted()
    for path in paths[77:]:
        path.unlink()
    site.once()
    for path in paths[:77]:
        path.unlink()
    site.write(range(77, 80), levels=WEAR)
    row = site.once()["pump"]
    assert (row.state, row.age_h) == ("replace", 79)
    site.assert_rows_equal(expected, ignored=())


@pytest.mark.parametrize("of_unit", [False, True])
def test_renamed_archived_and_copied_files_count_once(site, of_unit):
    paths = site.write(range(40))
    site.input = paths[0].parent if of_unit else site.root
    with site.running() as look:
        (archive := paths[0].parent / "archive").mkdir()
        moved = [path.rename(archive / path.name) for path in paths[:30]]
        moved += [path.rename(path.with_stem(f"{path.stem}_sent")) for path in paths[30:35]]
        moved.append(shutil.copy(paths[35], archive / paths[35].name))
        look(*moved, *site.write([40]))
    site.write([41])
    assert list(site.once()) == ["pump"]
    assert site.rows()["age_h"].to_list() == list(range(42))
    site.assert_rows_equal(site.predicted())


@pytest.mark.parametrize("dated", [False, True])
def test_a_ring_of_names_goes_on(site, dated):
    site.settings = {} if dated else {"data.period_s": 3600}
    (folder := site.root / "pump").mkdir()

    def record(hour):
        stated = {"date": str(site.time(hour))} if dated else {}
        (path := folder / f"slot{hour % 10}.npz").write_bytes(plant.content("pump", hour, **stated))
        return path

    list(map(record, range(8)))
    with site.running() as look:
        for hour in range(8, 24):
            look(record(hour))
    record(24)
    site.once()
    assert site.rows()["age_h"].to_list() == list(range(25))


@pytest.mark.parametrize("late", [[0], [50, 51, 66], range(59, 50, -1)])
def test_late_files_take_their_place_and_later_rows_are_corrected(site, late):
    site.write([hour for hour in range(40) if hour not in late], levels=WEAR)
    with site.running() as look:
        for hour in range(40, 70):
            look(*site.write([hour] * (hour not in late), levels=WEAR))
        for hour in late:
            look(*site.write([hour], levels=WEAR))
        look(*site.write(range(70, 80), levels=WEAR))
    site.assert_rows_equal(site.predicted(), ignored=())


def test_a_late_file_whose_neighbours_are_gone_gets_a_row_and_changes_no_other(site):
    paths = site.write([hour for hour in range(40) if hour != 30])
    site.once()
    before = site.rows()
    for path in paths:
        path.unlink()
    site.write([30, 40])
    assert site.once()["pump"].state == "healthy"
    rows = site.rows()
    assert rows["age_h"].to_list() == list(range(41))
    assert "came late" in rows["note"][30]
    assert rows[:30].vstack(rows[31:40]).equals(before)


@pytest.mark.parametrize("stalled", [0, 25])
def test_a_stalled_upload_is_read_once_it_is_whole(site, stalled):
    site.write(range(stalled))
    with site.running() as look:
        (path,) = site.write([stalled])
        whole = path.read_bytes()
        path.write_bytes(whole[:1000])
        look(path, path.parent)
        assert len(site.rows()) == stalled
        look(*site.write(range(stalled + 1, 30)))
        path.write_bytes(whole)
        look(path)
    assert not site.rows()["note"].str.contains("left out").any()
    site.assert_rows_equal(site.predicted(), ignored=())


def test_a_half_written_first_file_does_not_set_the_length(site):
    (folder := site.root / "pump").mkdir()
    site.settings = {"data.sample_rate_hz": 1000}
    paths = [folder / f"{plant.stem(site.start, hour)}.csv" for hour in range(30)]
    signals = np.random.default_rng(0).standard_normal((30, 1024, 2))
    np.savetxt(paths[0], signals[0, :300], delimiter=",")
    with site.running() as look:
        for path, signal in zip(paths, signals, strict=True):
            np.savetxt(path, signal, delimiter=",")
            look(path)
    site.assert_rows_equal(site.predicted(), ignored=())


def test_a_bad_file_gets_the_row_that_predict_gives_it(site):
    paths = site.write(range(30))
    paths[25].write_bytes(b"\0\1 not a snapshot")
    site.once()
    site.once()
    assert "left out" in site.rows()["note"][25]
    site.assert_rows_equal(site.predicted(), ignored=())


def test_one_units_trouble_leaves_it_unknown_until_mended(site):
    site.write(range(30))
    with site.running() as look:
        (other := site.root / "other").mkdir()
        for number in range(5):
            (other / f"take{number}.npz").write_bytes(plant.content("other", number))
        fleet = look(other, *site.write(range(30, 80)))
        assert (fleet["pump"].state, fleet["other"].state) == ("healthy", "unknown")
        assert "data.period_s" in fleet["other"].reason
        shutil.rmtree(other)
        site.write(range(80), "other")
        assert look(other)["other"].state == "healthy"
    assert len(site.rows()) == 160


def test_a_new_file_lists_no_folder(site, monkeypatch):
    site.write(range(30))
    with site.running() as look:
        (log := site.root / "pump/log.csv").write_text(f"time,flow\n{site.time(30)},9\n")
        look(log, *site.write([30]))
        for module, name in ((names.os, "scandir"), (names.os, "listdir")):
            monkeypatch.setattr(module, name, None)
        log.write_text(f"{log.read_text()}{site.time(31)},9\n")
        look(log, *site.write([31]))
        monkeypatch.undo()
    assert len(site.rows()) == 32


def test_files_are_found_without_word_from_the_system(site):
    site.write(range(30))
    with site.running() as look:
        site.write([30])
        site.write(range(3), "other")
        look()
    assert len(site.rows()) == 34


def test_a_late_file_needs_only_recent_files_even_after_a_backlog(site):
    paths = site.write(range(200))
    expected = site.predicted()
    late = {path: path.read_bytes() for path in (paths[170], paths[185])}
    for path in late:
        path.unlink()
    site.once()
    for path in paths[:130]:
        path.unlink()
    for path, content in late.items():
        path.write_bytes(content)
        site.once()
    site.assert_rows_equal(expected, ignored=())


def test_first_files_from_another_sensor_do_not_condemn_the_unit(site):
    for path in site.write(range(80))[:20]:
        np.savez(path, data=np.random.default_rng(0).standard_normal((512, 2)), fs=1000)
    assert site.once()["pump"].state == "healthy"
    site.assert_rows_equal(site.predicted(), ignored=())


def test_a_file_that_is_renamed_as_it_is_read_again_is_no_bad_file(site, monkeypatch):
    paths = site.write([hour for hour in range(40) if hour != 35])
    read_part, renamed = folders.read_part, paths[37].with_stem(f"{paths[37].stem}_sent")

    def racing(listing, *arguments, **facts):
        if paths[37] in listing.paths:
            paths[37].rename(renamed)
        return read_part(listing, *arguments, **facts)

    with site.running() as look:
        monkeypatch.setattr(folders, "read_part", racing)
        look(*site.write([35]))
    assert renamed.exists()
    site.assert_rows_equal(site.predicted())

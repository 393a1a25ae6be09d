"""The monitor's CSV loses and repeats no row, whatever happens to it."""

import pytest
from helpers import launch, read_csv

from benchmarks import plant
from rul_jax.serving.monitoring.journal import Journal

RELEASED_COLUMNS = 14


def test_a_moved_csv_is_continued_in_a_new_one(site):
    site.write(range(30))
    with site.running() as look:
        old = site.output.rename(site.output.with_name("old.csv"))
        look(*site.write(range(30, 35)))
        older = site.output.rename(site.output.with_name("older.csv"))
        site.output.touch()  # As logrotate does.
    site.write(range(35, 40))
    site.once()
    ages_h = [age for path in (old, older, site.output) for age in read_csv(path)["age_h"]]
    assert ages_h == list(range(40))


@pytest.mark.parametrize(
    ("change", "is_kept"),
    [
        (lambda text: b"", False),
        (lambda text: text[:-9], False),
        (lambda text: text[: len(text) // 2] + b"\0" * 50, False),
        (lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"), False),
        (lambda text: text.replace(b",", b"; "), True),
        (lambda text: text + b"checked by the day shift\n", True),
    ],
)
def test_a_changed_csv_is_made_whole_and_edits_are_kept(site, change, is_kept):
    site.write(range(30))
    site.once()
    site.output.write_bytes(changed := change(site.output.read_bytes()))
    site.write(range(30, 35))
    site.once()
    site.assert_rows_equal(site.predicted(), ignored=())
    assert [p.read_bytes() for p in site.root.parent.glob("*edited*")] == [changed] * is_kept


def test_rows_wait_while_the_csv_is_locked(site, monkeypatch):
    def locked(*_):
        raise PermissionError(13, "It is open in another program")

    site.write(range(30))
    site.once()
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "_append", locked)
        site.write(range(30, 80))
        assert site.once()["pump"].age_h == 79
        assert len(site.rows()) == 30
    site.once()
    site.assert_rows_equal(site.predicted(), ignored=())


@pytest.mark.parametrize("deleted", [0, 70, 77])
@pytest.mark.parametrize("how", ["released", "spreadsheet", "damaged ledger"])
def test_a_csv_without_its_ledger_is_taken_over(site, how, deleted):
    wear = plant.wear(80)
    paths = site.write(range(77), levels=wear)
    site.once()
    earlier, ledger = site.rows(), site.output.with_name(".out.csv.state")
    if how == "damaged ledger":
        ledger.write_bytes(b"not a database" * 100)
    else:
        ledger.unlink()
        released = earlier[:, :RELEASED_COLUMNS]
        dialect = {"separator": ";", "decimal_comma": True, "line_terminator": "\r\n"}
        text = released.write_csv(**dialect if how == "spreadsheet" else {})
        site.output.write_text(text + "generic,pu", newline="")
    for path in paths[:deleted]:
        path.unlink()
    site.write(range(77, 80), levels=wear)
    assert site.once()["pump"].state == "replace"
    assert site.rows()["age_h"].to_list() == list(range(80))
    assert site.rows()[:77, :RELEASED_COLUMNS].equals(earlier[:, :RELEASED_COLUMNS])


def test_a_users_column_in_a_csv_that_is_taken_over_is_kept_aside(site):
    site.write(range(5))
    site.predicted().with_columns(checked_by=7).write_csv(site.output)
    edited = site.output.read_bytes()
    site.once()
    site.assert_rows_equal(site.predicted(), ignored=())
    assert [path.read_bytes() for path in site.root.parent.glob("*edited*")] == [edited]


def test_outputs_among_the_data_are_not_read(site):
    site.write(range(80))
    site.output = site.root / "pump" / "out.csv"
    site.once()
    assert site.once()["pump"].state == "healthy"
    assert len(site.rows()) == 80


@pytest.mark.parametrize("name", ["out.csv", "out.fleet.csv", "out.html"])
@pytest.mark.parametrize("command", [["predict"], ["monitor", "--once"]])
def test_a_users_file_is_never_replaced(site, command, name):
    site.write(range(3))
    (path := site.output.with_name(name)).write_text("unit\n")
    assert launch(*command, f"--input={site.root}", f"--output={site.output}") == 2
    assert path.read_text() == "unit\n"


def test_a_ledger_that_is_damaged_within_blocks_no_restart(site):
    site.write(range(30))
    site.once()
    content = (ledger := site.output.with_name(".out.csv.state")).read_bytes()
    ledger.write_bytes(content[:8192] + b"\xff" * (len(content) - 8192))
    site.write(range(30, 35))
    words = ("monitor", "--once", f"--input={site.root}", f"--output={site.output}")
    assert [launch(*words), launch(*words)] == [1, 0]
    site.assert_rows_equal(site.predicted(), ignored=())

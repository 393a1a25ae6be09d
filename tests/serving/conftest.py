import contextlib
import datetime

import numpy as np
import polars as pl
import pytest
from helpers import read_csv
from polars.testing import assert_frame_equal

from benchmarks import plant
from rul_jax.pipeline import results
from rul_jax.serving import models, outputs
from rul_jax.serving.monitoring import loop
from rul_jax.serving.predict import predict_folder

HOURS = 80


class Plant:
    """A fleet's folder whose hour 79 is now, and the built-in model's monitor on it."""

    def __init__(self, folder):
        self.root, self.output = folder / "rig", folder / "out.csv"
        self.root.mkdir()
        self.input, self.start = self.root, plant.ending_now(HOURS)
        self.settings, self.changes, self.command = {}, [], ()

    def write(self, hours, unit="pump", levels=None):
        levels = np.ones(10 * HOURS) if levels is None else levels
        return [plant.write(self.root / unit, self.start, h, levels[int(h)]) for h in hours]

    def time(self, hour):
        return self.start + datetime.timedelta(hours=hour)

    def arguments(self):
        served = models.choose(None, self.settings)
        return served, self.input, outputs.choose("monitor", self.input, None, self.output)

    def audience(self):
        return loop.Audience(change=self.changes.append, command=self.command)

    def once(self):
        fleet = loop.once(*self.arguments(), self.audience())
        return {entry.row.unit: entry.row for entry in fleet.entries}

    @contextlib.contextmanager
    def running(self):
        """Yield a function that gives the monitor some looks, with word of the changed paths."""
        with loop.opened(*self.arguments(), 1e-9, self.audience()) as monitor:

            def look(*changed):
                for paths in (changed, *[()] * 6):
                    monitor.look(paths)
                return {entry.row.unit: entry.row for entry in monitor.fleet.entries}

            look()
            yield look

    def rows(self):
        return read_csv(self.output)

    def predicted(self):
        table = predict_folder(*self.arguments()[:2]).table
        return read_csv(results.to_csv(table))

    def assert_rows_equal(self, expected, ignored=("file",)):
        ours, theirs = (
            table.drop(ignored)
            .sort("unit", maintain_order=True)
            .with_columns(pl.col(pl.Int64).cast(float))
            for table in (self.rows(), expected)
        )
        assert_frame_equal(ours, theirs, rel_tol=1e-4, abs_tol=1e-4)


@pytest.fixture
def site(tmp_path):
    return Plant(tmp_path)

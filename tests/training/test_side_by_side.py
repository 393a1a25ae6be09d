import threading

import jax
import pytest

from rul_jax.system import devices
from rul_jax.training import side_by_side
from rul_jax.training.stages import Stages

pytestmark = pytest.mark.skipif(jax.local_device_count() != 2, reason="needs two devices")


@pytest.mark.skipif(not devices.on_cpu(), reason="needs a CPU")
def test_threads_on_a_cpu_share_one_device_and_so_its_programs():
    all_three = threading.Barrier(3, timeout=60)

    def double(_, params, rows):
        return 2 * rows

    def item(number):
        all_three.wait()
        return devices.local(), devices.map_rows(double, None, {}, [[number]], (1, 1)).item()

    teams, results = zip(*side_by_side.each(item, range(3)), strict=True)
    assert results == (0, 2, 4)
    assert len(set(teams)) == 1


def test_items_run_at_once_and_never_share_an_accelerator(monkeypatch):
    monkeypatch.setattr(devices, "on_cpu", lambda: False)
    both, busy = threading.Barrier(2, timeout=60), {d: threading.Lock() for d in devices.local()}

    def stage(number):
        (device,) = devices.local()
        assert busy[device].acquire(blocking=False)
        if number == 0:
            both.wait()
        busy[device].release()
        return {}

    def item(number):
        for step in range(20):
            Stages().run("", "", lambda _, step=step: stage(step + (number > 1)))
        return number**2

    assert side_by_side.each(item, range(4)) == [0, 1, 4, 9]
    assert side_by_side.each(
        lambda n: Stages().run("", "", lambda _: stage(1) | {"n": n}), range(5)
    ) == [{"n": n} for n in range(5)]
    assert len(devices.local()) == 2


def test_one_failure_stops_the_others_and_is_the_one_raised():
    running, stopped = threading.Event(), []

    def item(number):
        if number == 1:
            running.wait(60)
            raise ValueError("the cause")
        running.set()
        try:
            while True:
                side_by_side.stop_if_asked()
        except KeyboardInterrupt:
            stopped.append(number)
            raise

    with pytest.raises(ValueError, match="the cause"):
        side_by_side.each(item, range(2))
    assert stopped == [0]

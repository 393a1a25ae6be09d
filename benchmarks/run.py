"""Time the product's default code beside its peers.

    python benchmarks/run.py [--only=NAME[,NAME]] [--json]

Each case first checks that both sides compute the same thing. They then alternate, and the best
time of each counts. `ingest` reads PHM2012 from the folder named by RUL_JAX_DATA.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

from absl import app, flags
from tabulate import tabulate

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks import networks, numerics
from benchmarks.case import Case
from rul_jax import devices

CASES: dict[str, Callable[[], Case | None]] = {
    "dcae": networks.dcae,
    "bilstm": lambda: networks.bilstm("configs/pump.py:paper", rounds=2),
    "bilstm_short": lambda: networks.bilstm("configs/pump.py", rounds=20),
    "encode": networks.encode,
    "som_online": numerics.som_online,
    "som_batch": numerics.som_batch,
    "features": numerics.classic_features,
    "ingest": numerics.ingest,
}
_ONLY = flags.DEFINE_list("only", list(CASES), "The cases to run.")
_JSON = flags.DEFINE_bool("json", False, "Print JSON.")


def _seconds(work: Callable[[], object]) -> float:
    time.sleep(0.05)  # The other side's threads spin for a moment after their work.
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _measure(name: str, case: Case) -> dict[str, object]:
    first_s = _seconds(case.ours)
    case.check()
    sides = {"ours": case.ours, **case.peers}
    rounds = [{side: _seconds(work) for side, work in sides.items()} for _ in range(case.rounds)]
    best = {side: min(times[side] for times in rounds) for side in sides}
    ours_s, usual, fastest = best.pop("ours"), next(iter(best)), min(best, key=best.__getitem__)
    return {
        "name": name,
        "ours_s": ours_s,
        "peer_s": best[usual],
        "ratio": best[usual] / ours_s,
        "fastest_peer": fastest,
        "fastest_peer_s": best[fastest],
        "fastest_ratio": best[fastest] / ours_s,
        "compile_s": max(first_s - ours_s, 0),
    }


def main(_: list[str]) -> None:
    if unknown := set(_ONLY.value) - set(CASES):
        raise app.UsageError(f"Unknown case {unknown.pop()}. Choose from: {', '.join(CASES)}.")
    devices.set_up()
    rows = [_measure(name, case) for name in _ONLY.value if (case := CASES[name]())]
    print(json.dumps(rows, indent=1) if _JSON.value else tabulate(rows, "keys", floatfmt=".3g"))


if __name__ == "__main__":
    app.run(main)

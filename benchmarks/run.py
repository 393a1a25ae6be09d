"""Time the product's default code beside its peers.

    python benchmarks/run.py [--only=NAME[,NAME]] [--wide] [--json]

Each case first checks that both sides compute the same thing. They then alternate, and the best
time of each counts. Cases on real recordings read the folder named by RUL_JAX_DATA.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import jax
from absl import app, flags
from tabulate import tabulate

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks import arithmetic, envelope, folds, ingest, networks, numerics, survival
from benchmarks.case import Case, NoDataError, config_of
from rul_jax.system import devices

_KERNEL_7 = {"health.dcae.structure": 2}
_LONG = {"data.window": 32_760, "data.simulator.samples": 32_768}
_OTHER_LSTM = {"data.window": 600, "model.bilstm.hidden": 50, "model.bilstm.layers": 2}

CASES: dict[str, Callable[[], Case]] = {
    "dcae": lambda: networks.dcae(config_of("pump.py")),
    "bilstm": lambda: networks.bilstm(config_of("pump.py:paper"), rounds=3),
    "bilstm_short": lambda: networks.bilstm(config_of("pump.py"), rounds=30),
    "cnn_lstm_am": folds.cnn_lstm_am,
    "encode": lambda: networks.encode(config_of("pump.py")),
    "som_online": numerics.som_online,
    "som_batch": numerics.som_batch,
    "features": numerics.classic_features,
    "ingest": ingest.phm2012,
    "envelope": envelope.fault_lines,
    "survival": survival.cmapss,
}
# Sizes that the code was not tuned to.
WIDE: dict[str, Callable[[], Case]] = {
    "dcae_kernel_7": lambda: networks.dcae(config_of("pump.py", _KERNEL_7), 32),
    "dcae_odd": lambda: networks.dcae(config_of("pump.py", {"data.window": 1032}), 37),
    "dcae_long": lambda: networks.dcae(config_of("pump.py", _LONG), 5),
    "bilstm_odd": lambda: networks.bilstm(config_of("pump.py:paper", _OTHER_LSTM), 5, 37),
    "encode_kernel_7": lambda: networks.encode(config_of("pump.py", _KERNEL_7), 500),
    "encode_long": lambda: networks.encode(config_of("pump.py", _LONG), 123),
    "features_long": lambda: numerics.classic_features(500, 32_768),
    "ingest_xjtu_sy": ingest.xjtu_sy,
    "ingest_csv": ingest.csv_files,
}
_ONLY = flags.DEFINE_list("only", None, "The cases to run.")
_WIDE = flags.DEFINE_bool("wide", False, "Run the cases of other sizes.")
_JSON = flags.DEFINE_bool("json", False, "Print JSON.")


def _seconds(work: Callable[[], object]) -> float:
    time.sleep(0.05)  # The other side's threads spin for a moment after their work.
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _measure(name: str, case: Case, peak: float) -> dict[str, object]:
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
        "compile_s": None if case.includes_compiling else max(first_s - ours_s, 0),
        "share_of_peak": case.flops / ours_s / peak if case.flops and devices.on_cpu() else None,
    }


def main(_: list[str]) -> None:
    known, names = CASES | WIDE, _ONLY.value or list(WIDE if _WIDE.value else CASES)
    if unknown := set(names) - set(known):
        raise app.UsageError(f"Unknown case {unknown.pop()}. Choose from: {', '.join(known)}.")
    jax.config.update("jax_enable_compilation_cache", False)
    devices.set_up()
    rows, peak = [], arithmetic.peak_flops_per_s()
    print(f"Matrix products peak at {peak / 1e9:.0f} GFLOP/s.", file=sys.stderr)
    for name in names:
        try:
            rows.append(_measure(name, known[name](), peak))
        except NoDataError as error:
            print(f"Skipping {name}: {error}.", file=sys.stderr)
    print(json.dumps(rows, indent=1) if _JSON.value else tabulate(rows, "keys", floatfmt=".3g"))


if __name__ == "__main__":
    app.run(main)

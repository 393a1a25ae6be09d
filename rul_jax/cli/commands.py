"""What each command does. Heavy modules are imported late, so that a mistake is reported at once."""

import contextlib
import json
import os
import sys
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path

from ml_collections import ConfigDict

from rul_jax.config import apply_overrides, load_config
from rul_jax.errors import InputError
from rul_jax.pipeline import settings
from rul_jax.system import files, processes

Overrides = Mapping[str, str]


def _config(spec: str, overrides: Overrides) -> ConfigDict:
    config = load_config(spec)
    if "variants" in config:
        raise InputError(f"{spec} is a study. Run it with: study --config={spec}")
    return settings.resolve(apply_overrides(settings.complete(config), overrides))


def _start_jax() -> None:
    from rul_jax.system import devices

    devices.set_up()


def train(arguments: Namespace, overrides: Overrides) -> None:
    config = _config(arguments.config, overrides)
    cluster = processes.Cluster(*(getattr(arguments, name) for name in processes.Cluster._fields))
    cluster.check()
    from rul_jax.data.sources.fleet import load_for_training
    from rul_jax.evaluation import workdir
    from rul_jax.pipeline import results

    if cluster != processes.Cluster():
        _start_jax()  # The processes tell each other their devices when they connect.
    with contextlib.ExitStack() as held:
        with processes.joined(cluster):
            units = processes.alike(
                "their settings or their data",
                lambda: load_for_training(config),
                lambda units: workdir.name_for(config, units),
            )
            folder = arguments.workdir or Path("runs") / workdir.name_for(config, units)
            processes.from_leader(lambda: held.enter_context(workdir.claim(folder, config, units)))
            print(f"Run folder: {folder}", flush=True)
            _start_jax()
            from rul_jax.evaluation.run import evaluate

            metrics = evaluate(config, units, folder)
        if processes.is_leader():
            from rul_jax.report import page, words

            page.write_run_report(folder)
            print(f"\n{words.summary(metrics)}\nReport: {folder / results.REPORT}")


def check(arguments: Namespace, overrides: Overrides) -> None:
    config = _config(arguments.config, overrides)
    from rul_jax.data.audit import summary
    from rul_jax.data.sources.fleet import load_fleet

    audit = summary.summarise(load_fleet(config))
    print(json.dumps(audit, indent=1) if arguments.json else summary.describe(audit))


def simulate(arguments: Namespace, overrides: Overrides) -> None:
    example = {
        "data.simulator.pumps": "6",
        "data.simulator.censored": "1",
        "data.simulator.samples": "2400",
    }
    config = _config("configs/pump.py", {**example, "model.name": "survival", **overrides})
    if config.data.name != "pump":
        raise InputError("simulate writes pumps only, so drop --config.data.name.")
    from rul_jax.data.sources import example_rig

    units = example_rig.write(config, arguments.output)
    print(f"Wrote simulated pumps to {arguments.output}:")
    for unit in units:
        print(f"  {unit.name}: {len(unit.age_h)} files, {unit.outcome} at {unit.age_h[-1]:.0f} h")


def inspect(arguments: Namespace, overrides: Overrides) -> None:
    from rul_jax.evaluation import inspection
    from rul_jax.report import words

    found = inspection.inspect_run(arguments.workdir)
    if arguments.json:
        print(json.dumps(found, indent=1))
    else:
        scores = words.summary(found["metrics"]) if found["metrics"] else ""
        print(inspection.describe(found), scores, sep="\n\n")


def _output(arguments: Namespace, kind: str) -> Path:
    """Return the CSV to write. It may replace an earlier one of ours, and no other file."""
    from rul_jax.pipeline import results

    output: Path | None = arguments.output
    if output is None:
        source = Path(os.path.realpath(arguments.input))
        name = f"{files.file_name(source.name)}-{files.digest(str(source))[:6]}"
        return arguments.workdir / kind / name / results.PREDICTIONS
    if output.exists() and not output.is_file():
        raise InputError(f"--output must name a CSV file, and {output} is not a file.")
    start = files.first_bytes(output, len(results.HEADER)) if output.exists() else b""
    if not results.HEADER.startswith(start):
        raise InputError(
            f"{output} exists and is not a CSV from predict or monitor. Choose another --output."
        )
    return output


def predict(arguments: Namespace, overrides: Overrides) -> None:
    _start_jax()
    from rul_jax.data.audit import summary
    from rul_jax.pipeline import results
    from rul_jax.report import page, words
    from rul_jax.serving.predict import open_model, predict_folder

    model = open_model(arguments.workdir, overrides)
    output = _output(arguments, "predict")
    units, table = predict_folder(model, arguments.input)
    simulated = model.simulated or any(unit.simulated for unit in units)
    notes = (results.SIMULATED,) * simulated + model.notes
    output.parent.mkdir(parents=True, exist_ok=True)
    with files.exclusive(output):
        files.write_bytes(output, results.to_csv(table.select(results.PREDICT_COLUMNS)))
    for row in table.unique("unit", keep="last", maintain_order=True).iter_rows(named=True):
        print(f"{row['unit']}: {words.latest(row)}", flush=True)
    report = output.with_name(f"{output.stem}." * bool(arguments.output) + results.REPORT)
    audit, config = summary.summarise(units), model.config.to_dict()
    page.write_report(report, table, audit, config, arguments.workdir, notes)
    print(*notes, f"Forecasts: {output}", f"Report: {report}", sep="\n")


def monitor(arguments: Namespace, overrides: Overrides) -> None:
    if not 0 < arguments.poll_s <= 86_400:
        raise InputError("--poll_s must be above 0 and at most a day.")
    _start_jax()
    from rul_jax.pipeline import results
    from rul_jax.report import words
    from rul_jax.serving import monitor
    from rul_jax.serving.predict import open_model

    model = open_model(arguments.workdir, overrides)
    output = _output(arguments, "monitor")
    where = f"Watching {arguments.input} and appending to {output}"
    print(*model.notes, where, sep="\n", file=sys.stderr)
    tables = monitor.watch(model, arguments.input, output, arguments.poll_s, arguments.once)
    try:
        for table in tables:
            for row in table.select(*results.PREDICT_COLUMNS, "simulated").iter_rows(named=True):
                line = f"{row['unit']}/{row['file']}: {words.latest(row)}"
                line += " Simulated data." * row["simulated"]
                print(json.dumps(row) if arguments.json else line, flush=True)
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from here.", file=sys.stderr)


def study(arguments: Namespace, overrides: Overrides) -> None:
    _start_jax()
    from rul_jax.config import split_names
    from rul_jax.evaluation import studies
    from rul_jax.report import study_table

    definition = load_config(arguments.config)
    given = {name: getattr(arguments, name) for name in ("base", "seeds")}
    with definition.ignore_type():
        definition.update({name: value for name, value in given.items() if value})
    configs = studies.plan(definition, overrides)
    identity = files.digest({name: [c.to_dict() for c in group] for name, group in configs.items()})
    data = next(iter(configs.values()))[0].data.name
    folder = arguments.workdir / f"{Path(arguments.config).stem}-{data}-{identity[:6]}"
    scores, simulated = studies.run(configs, arguments.workdir)
    metrics = split_names(definition.metrics)
    print(study_table.write(folder, definition.title, scores, metrics, simulated))
    print(f"Tables and figure: {folder}")

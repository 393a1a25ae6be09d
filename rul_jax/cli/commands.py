"""What each command does. Heavy modules are imported late, so that a mistake is reported at once."""

import contextlib
import json
import os
from pathlib import Path

from ml_collections import ConfigDict

from rul_jax.cli.arguments import Arguments
from rul_jax.cli.terminal import say, tell
from rul_jax.config import apply_overrides, load_config
from rul_jax.errors import InputError
from rul_jax.pipeline import settings
from rul_jax.system import files, processes


def _config(spec: str, given: Arguments, **presets: str) -> ConfigDict:
    config = load_config(spec)
    if "variants" in config:
        raise InputError(f"{spec} is a study. Run it with: study --config={spec}")
    return settings.resolve(apply_overrides(settings.complete(config), presets | given.overrides()))


def _start_jax() -> None:
    from rul_jax.system import devices

    devices.set_up()


def train(given: Arguments) -> None:
    config = _config(given.flags.config, given)
    cluster = processes.Cluster(*(given.flags[name].value for name in processes.Cluster._fields))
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
            folder = given.flags.workdir or Path("runs") / workdir.name_for(config, units)
            processes.from_leader(lambda: held.enter_context(workdir.claim(folder, config, units)))
            say(f"Run folder: {folder}")
            _start_jax()
            from rul_jax.evaluation.run import evaluate

            metrics = evaluate(config, units, folder)
        if processes.is_leader():
            from rul_jax.report import page, words

            page.write_run_report(folder)
            say(f"\n{words.summary(metrics)}\nReport: {folder / results.REPORT}")


def check(given: Arguments) -> None:
    config = _config(given.flags.config, given)
    from rul_jax.data.audit import summary
    from rul_jax.data.sources.fleet import load_fleet, require_usable

    units = load_fleet(config)
    audit = summary.summarise(units)
    say(json.dumps(audit, indent=1) if given.flags.json else summary.describe(audit))
    if not any(len(unit.usable_rows) for unit in units):
        require_usable(units)


def simulate(given: Arguments) -> None:
    example = {
        "data.simulator.pumps": "6",
        "data.simulator.censored": "1",
        "data.simulator.samples": "2400",
        "model.name": "survival",
    }
    config = _config("configs/pump.py", given, **example)
    if config.data.name != "pump":
        raise InputError("simulate writes pumps only, so drop --config.data.name.")
    from rul_jax.data.sources import example_rig

    units = example_rig.write(config, given.flags.output)
    say(f"Wrote simulated pumps to {given.flags.output}:")
    for unit in units:
        say(f"  {unit.name}: {len(unit.age_h)} files, {unit.outcome} at {unit.age_h[-1]:.0f} h")


def inspect(given: Arguments) -> None:
    from rul_jax.evaluation import inspection
    from rul_jax.report import words

    found = inspection.inspect_run(given.flags.workdir)
    if given.flags.json:
        say(json.dumps(found, indent=1))
    else:
        scores = words.summary(found["metrics"]) if found["metrics"] else ""
        say(inspection.describe(found), "", scores)


def _output(given: Arguments, kind: str) -> Path:
    """Return the CSV to write. It may replace an earlier one of ours, and no other file."""
    from rul_jax.pipeline import results

    output: Path | None = given.flags.output
    if output is None:
        source = Path(os.path.realpath(given.flags.input))
        name = f"{files.file_name(source.name)}-{files.digest(str(source))[:6]}"
        return given.flags.workdir / kind / name / results.PREDICTIONS
    if output.exists() and not output.is_file():
        raise InputError(f"--output must name a CSV file, and {output} is not a file.")
    start = files.first_bytes(output, len(results.HEADER)) if output.exists() else b""
    if not results.HEADER.startswith(start):
        raise InputError(
            f"{output} exists and is not a CSV from predict or monitor. Choose another --output."
        )
    return output


def predict(given: Arguments) -> None:
    _start_jax()
    from rul_jax.data.audit import summary
    from rul_jax.pipeline import results
    from rul_jax.pipeline.saved import open_model
    from rul_jax.report import page, words
    from rul_jax.serving.predict import predict_folder

    model = open_model(given.flags.workdir, given.overrides())
    output = _output(given, "predict")
    units, table = predict_folder(model, given.flags.input)
    simulated = model.simulated or any(unit.simulated for unit in units)
    notes = (results.SIMULATED,) * simulated + model.notes
    output.parent.mkdir(parents=True, exist_ok=True)
    with files.exclusive(output):
        files.write_bytes(output, results.to_csv(table.select(results.PREDICT_COLUMNS)))
    for row in table.unique("unit", keep="last", maintain_order=True).iter_rows(named=True):
        say(f"{row['unit']}: {words.latest(row)}")
    report = output.with_name(f"{output.stem}." * bool(given.flags.output) + results.REPORT)
    audit, config = summary.summarise(units), model.config.to_dict()
    page.write_report(report, table, audit, config, given.flags.workdir, notes)
    say(*notes, f"Forecasts: {output}", f"Report: {report}")


def monitor(given: Arguments) -> None:
    if not 0 < given.flags.poll_s <= 86_400:
        raise InputError("--poll_s must be above 0 and at most a day.")
    _start_jax()
    from rul_jax.pipeline import results
    from rul_jax.pipeline.saved import open_model
    from rul_jax.report import words
    from rul_jax.serving import monitor

    model = open_model(given.flags.workdir, given.overrides())
    output = _output(given, "monitor")
    where = f"Watching {given.flags.input} and appending to {output}"
    tell(*model.notes, where)
    tables = monitor.watch(model, given.flags.input, output, given.flags.poll_s, given.flags.once)
    try:
        for table in tables:
            for row in table.select(*results.PREDICT_COLUMNS, "simulated").iter_rows(named=True):
                line = f"{row['unit']}/{row['file']}: {words.latest(row)}"
                line += " Simulated data." * row["simulated"]
                say(json.dumps(row) if given.flags.json else line)
    except KeyboardInterrupt:
        tell("Stopped. The same command goes on from here.")


def study(given: Arguments) -> None:
    _start_jax()
    from rul_jax.config import split_names
    from rul_jax.evaluation import studies
    from rul_jax.report import study_table

    definition = load_config(given.flags.config)
    chosen = {name: given.flags[name].value for name in ("base", "seeds")}
    with definition.ignore_type():
        definition.update({name: value for name, value in chosen.items() if value})
    if isinstance(definition.get("base"), str):
        load_config(definition.base)  # It may add settings.
    configs = studies.plan(definition, given.overrides())
    identity = files.digest({name: [c.to_dict() for c in group] for name, group in configs.items()})
    data = next(iter(configs.values()))[0].data.name
    folder = given.flags.workdir / f"{Path(given.flags.config).stem}-{data}-{identity[:6]}"
    scores, simulated = studies.run(configs, given.flags.workdir)
    metrics = split_names(definition.metrics)
    say(study_table.write(folder, definition.title, scores, metrics, simulated))
    say(f"Tables and figure: {folder}")

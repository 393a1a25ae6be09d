"""What each command does. Heavy modules are imported late, so that a mistake is reported at once."""

import contextlib
import json
from pathlib import Path

from ml_collections import ConfigDict

from rul_jax.cli.arguments import Arguments
from rul_jax.cli.forecasts import monitor, predict
from rul_jax.cli.terminal import say
from rul_jax.config import apply_overrides, load_config
from rul_jax.errors import InputError
from rul_jax.pipeline import settings
from rul_jax.system import files, leader_disk, processes

_KEPT = (
    "It was finished by an earlier release and is kept as it is. "
    "To train with this one, choose another --workdir."
)


def _config(spec: str, given: Arguments, **presets: str) -> ConfigDict:
    config = load_config(spec)
    if "variants" in config:
        raise InputError(f"{spec} is a study. Run it with: study --config={spec}")
    return settings.resolve(apply_overrides(settings.complete(config), presets | given.overrides()))


def _start_jax() -> None:
    from rul_jax.system import devices

    devices.set_up()


def _cluster(given: Arguments) -> processes.Cluster:
    cluster = processes.Cluster(*(given.flags[name].value for name in processes.Cluster._fields))
    cluster.check()
    return cluster


def train(given: Arguments) -> None:
    config = _config(given.flags.config, given)
    cluster = _cluster(given)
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
            leader_disk.open_to_others(folder)
            claim = workdir.claim(folder, config, units)
            kept = processes.from_leader(lambda: _KEPT if held.enter_context(claim) else "")
            say(f"Run folder: {folder}")
            if kept:
                from rul_jax.report import scores

                say(kept, "", scores.summary(results.read_json(folder / results.METRICS)))
                return
            _start_jax()
            from rul_jax.evaluation.run import evaluate as evaluate_config

            metrics = evaluate_config(config, units, folder)
        if processes.is_leader():
            from rul_jax.report import run_page, scores

            run_page.write(folder, units)
            say(f"\n{scores.summary(metrics)}\nReport: {folder / results.REPORT}")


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
    from rul_jax.report import scores

    found = inspection.inspect_run(given.flags.workdir)
    if given.flags.json:
        say(json.dumps(found, indent=1))
    else:
        summary = scores.summary(found["metrics"]) if found["metrics"] else ""
        say(inspection.describe(found), "", summary)


def evaluate(given: Arguments) -> None:
    config, workdir = _config(given.flags.config, given), given.flags.workdir
    _start_jax()
    from rul_jax.data.sources.fleet import load_for_training
    from rul_jax.evaluation import other_data
    from rul_jax.report import scores

    model = other_data.open_for(workdir, config, given.overrides())
    units = load_for_training(config)
    folder, metrics = other_data.score(model, workdir, config, units, given.flags.output)
    say(scores.summary(metrics), f"Forecasts and metrics: {folder}")


def study(given: Arguments) -> None:
    cluster = _cluster(given)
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
    with processes.joined(cluster):
        processes.alike("their study", lambda: identity, str)
        leader_disk.open_to_others(given.flags.workdir)
        scores, simulated = studies.run(configs, given.flags.workdir)
    if processes.is_leader():
        metrics = split_names(definition.metrics)
        say(study_table.write(folder, definition.title, scores, metrics, simulated))
        say(f"Tables and figure: {folder}")


def run(given: Arguments) -> None:
    for path in given.flags.plugin if "plugin" in given.flags else ():
        from rul_jax import plugins

        plugins.load(path)
    commands = (train, predict, monitor, evaluate, inspect, check, simulate, study)
    {command.__name__: command for command in commands}[given.command](given)

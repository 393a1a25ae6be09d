"""What a stage depends on besides its data: settings, code and any checkpoint that it starts from."""

import functools
from pathlib import Path

from ml_collections import ConfigDict

from rul_jax import plugins
from rul_jax.config import flatten
from rul_jax.signals import features
from rul_jax.system import files, processes
from rul_jax.training import provenance

_FITTING = {"health": "rul_jax.pipeline.indicator", "model": "rul_jax.pipeline.fit"}


@functools.cache
def _code(modules: tuple[str, ...], plugin: plugins.Source | None) -> str:
    """Once per process, like the import of that code."""
    starts: list[Path | None] = [provenance.file_of(path.partition(":")[0]) for path in modules]
    return provenance.digest(filter(None, [*starts, plugin.file if plugin else None]))


def digest(config: ConfigDict, kind: str) -> str:
    """Digest the recipe of the `health` or the `model` stage."""
    from rul_jax.training import warm_start

    name, everything = config[kind].name, config[kind].to_dict()
    entry, plugin = plugins.REGISTRIES[kind][name], plugins.source(kind, name)
    sections = entry.sections if kind == "health" else filter(None, [entry.section])
    # It is not known which settings a plug-in reads.
    settings = everything if plugin else {section: everything[section] for section in sections}
    starts = [
        processes.from_leader(functools.partial(warm_start.checksum, source))
        for setting, source in flatten(settings).items()
        if setting.endswith(".start_from") and source
    ]
    link = [entry.link] if kind == "model" else []
    code = _code((entry.path, *link, _FITTING[kind], *features.EXTRACTORS), plugin)
    return files.digest(name, settings, starts, code, plugin and plugin.digest)

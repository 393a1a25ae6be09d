"""Which units each model learns from, and which it is tested on."""

from collections.abc import Sequence
from typing import NamedTuple

from ml_collections import ConfigDict

from rul_jax.data.unit import select
from rul_jax.errors import InputError, listing
from rul_jax.pipeline.measured import MeasuredUnit, groups, split


class Fold(NamedTuple):
    name: str
    training: list[MeasuredUnit]
    held_out: list[MeasuredUnit]


def plan(config: ConfigDict, fleet: Sequence[MeasuredUnit]) -> list[Fold]:
    if config.eval.protocol == "none":
        return []
    if config.eval.protocol == "leave_one_out":
        parts = split(fleet, config.eval.max_folds, config.seed)
    else:
        parts = [_tested(config, fleet)]
    folds = [
        Fold(f"fold-{i + 1:02}", [measured for measured in fleet if measured not in part], part)
        for i, part in enumerate(parts)
    ]
    return [fold for fold in folds if fold.training]


def _tested(config: ConfigDict, fleet: Sequence[MeasuredUnit]) -> list[MeasuredUnit]:
    if config.eval.protocol == "challenge":
        tested = [measured for measured in fleet if measured.unit.true_life_h]
    else:
        names = select((measured.unit.name for measured in fleet), config.eval.test_units)
        tested = [measured for measured in fleet if measured.unit.name in names]
    if not 0 < len(tested) < len(fleet):
        raise InputError(
            f"eval.protocol={config.eval.protocol} needs units both to train on and to test."
        )
    for group in groups(fleet):
        if 0 < sum(measured in tested for measured in group) < len(group):
            raise InputError(
                f"{listing(measured.unit.name for measured in group)} ran together, so "
                "eval.test_units must name all of them or none."
            )
    return tested

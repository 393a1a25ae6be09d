"""Remake the weights of `generic`.

    RUL_JAX_DATA=FOLDER python -m benchmarks.pretrain    # under a minute

docs/results.md says what FOLDER must hold.
"""

import json

import numpy as np
from ml_collections import ConfigDict

from benchmarks.rigs import RIGS, config_for, units_of
from rul_jax.models import generic, signs, survival_training
from rul_jax.pipeline.measured import measure_fleet
from rul_jax.signals import duty
from rul_jax.system import devices, files
from rul_jax.training.loop import Job

_PENALTY = 0.005
_TRAINING = {"steps": 1500, "batch_size": 256, "learning_rate": 0.02}
_CREDIT = {
    "phm2012": "PRONOSTIA, FEMTO-ST Institute. Nectoux et al., IEEE PHM 2012.",
    "xjtu_sy": "Wang, Lei, Li and Li, IEEE Transactions on Reliability 69(1), 2020, "
    "doi:10.1109/TR.2018.2882682. Features by ChenYuHsu413/AIFinalProject on GitHub.",
    "paderborn": "Paderborn University, doi:10.5281/zenodo.10805042. "
    "Spectra by alireza-javanmardi/bearing-RUL on GitHub.",
    "ims": "The Center for Intelligent Maintenance Systems, University of Cincinnati, with Rexnord. "
    "Features by kailashjagadeesh/bearing_data_features on GitHub.",
}


def failed_lives(rig: str) -> dict[str, signs.Inputs]:
    """Observe each failed unit as the built-in model does, knowing nothing of its fleet."""
    fleet = measure_fleet(config_for(rig), [unit for unit in units_of(rig) if unit.failed])
    nothing = duty.fit([], config_for(rig).data.baseline) if fleet[0].covariates.size else None
    return {m.unit.name: signs.SIGNS(m.with_duty(nothing).seen) for m in fleet}


def main() -> None:
    devices.set_up()
    lives = {rig: failed_lives(rig) for rig in RIGS}
    settings = ConfigDict(config_for("ims").model.survival.train.to_dict() | _TRAINING)
    weights = {}
    for without in (generic.ALL_RIGS, *RIGS):
        others = [list(lives[rig].values()) for rig in RIGS if rig != without]
        fitted = survival_training.pretrain(others, _PENALTY, settings, Job(without, (0,)))
        weights[without] = {k: np.round(v.astype(float), 5).tolist() for k, v in fitted.items()}
    rigs = {
        rig: {
            "credit": _CREDIT[rig],
            "lives_h": {name: round(life.age_h[-1], 3) for name, life in lives[rig].items()},
        }
        for rig in RIGS
    }
    content = {"signs": signs.NAMES, "rigs": rigs, "without": weights}
    files.write_bytes(generic.WEIGHTS, json.dumps(content, indent=1).encode() + b"\n")


if __name__ == "__main__":
    main()

"""A user's own rig: `units.csv` and a folder of snapshot files per unit."""

from ml_collections import ConfigDict

from rul_jax.data.folders import folder, user_files
from rul_jax.data.records import manifest, slow_log
from rul_jax.data.unit import UNSTATED, Unit, select
from rul_jax.errors import InputError, listing

FORMAT = user_files.FORMAT


def load(config: ConfigDict) -> list[Unit]:
    """Read every unit. One whose outcome the user has not given is `UNSTATED`."""
    data, root = config.data, folder.data_root(config.data)
    listings = user_files.unit_folders(root, FORMAT, data)
    if not listings:
        raise InputError(
            f"{root} has no folder with snapshot files. It needs one folder per unit: see docs/own-data.md."
        )
    known = manifest.read(root, listings)
    if not data.units and (absent := [name for name in known if name not in listings]):
        raise InputError(
            f"{manifest.NAME} names {listing(absent)}, but {root} has no such folder with snapshots."
        )
    names = select(listings, data.units)
    layout = folder.probe_layout([listings[name] for name in names], FORMAT, data)
    units = []
    for name in names:
        facts = known.get(name, manifest.Facts())
        stated = facts._replace(outcome=facts.outcome or UNSTATED)._asdict()
        stated["simulated"] = (root / manifest.SIMULATED_MARK).exists()
        unit, _ = folder.read_unit(
            root / name, listings[name], FORMAT, layout, data, name=name, **stated
        )
        units.append(
            slow_log.apply(unit, root / name, listings[name].clock_s, data)
            if data.failure_when
            else unit
        )
    return units

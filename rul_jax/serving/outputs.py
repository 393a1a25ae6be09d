"""Where `predict` and the monitor write. They replace their own files, and no others."""

import codecs
import os
import re
from pathlib import Path
from typing import NamedTuple

import platformdirs

from rul_jax.errors import InputError
from rul_jax.pipeline import results
from rul_jax.system import files

_FORECASTS_START = b"modelunitage_hhealthlife_leftrul_h"
_FLEET_START = b"unitstatesincefault"
_PAGE_MARK = b'name="generator" content="rul-jax"'


class Outputs(NamedTuple):
    """NAME.csv and what lies beside it.

    Attributes:
        pages: NAME.html, and a page that an earlier release left, which must not go stale.
        memory: The monitor's ledger.
    """

    forecasts: Path
    fleet: Path
    pages: tuple[Path, ...]
    memory: Path


def choose(command: str, source: Path, workdir: Path | None, output: Path | None) -> Outputs:
    """Without `output`, use the run folder or else the user's own folder for this program."""
    if output is None:
        source = Path(os.path.realpath(source))
        name = f"{files.file_name(source.name)}-{files.digest(str(source))[:6]}"
        home = workdir or platformdirs.user_data_path("rul-jax", appauthor=False)
        output = home / command / name / results.PREDICTIONS
        earlier_page = output.with_name(results.REPORT)
    elif output.name in ("", "..") or output.suffix.lower() == ".html":
        raise InputError(f"--output must name a CSV file, such as forecasts.csv, not {output}.")
    else:
        output = Path(os.path.realpath(output)) if output.is_symlink() else output
        earlier_page = output.with_name(f"{output.stem}.{results.REPORT}")
    outputs = Outputs(
        output,
        output.with_name(f"{output.stem}.fleet.csv"),
        (output.with_name(f"{output.stem}.html"), *[earlier_page] * earlier_page.is_file()),
        output.with_name(f".{output.name}.state"),
    )
    if not (command == "monitor" and outputs.memory.exists()):
        _refuse_others_files(outputs)
    return outputs


def _refuse_others_files(outputs: Outputs) -> None:
    page = outputs.pages[0]
    for path, start in ((outputs.forecasts, _FORECASTS_START), (outputs.fleet, _FLEET_START)):
        if path.exists() and not path.is_file():
            raise InputError(f"--output must name a CSV file, and {path} is not a file.")
        if path.exists() and not _starts_like(files.first_bytes(path, 200), start):
            raise InputError(
                f"{path} exists and is not a CSV from predict or monitor. Choose another --output."
            )
    if page.exists() and page.stat().st_size and _PAGE_MARK not in files.first_bytes(page, 2000):
        raise InputError(
            f"{page} exists and is not a page from predict or monitor. Choose another --output."
        )


def _starts_like(content: bytes, start: bytes) -> bool:
    """A spreadsheet may have changed the separators, or a kill have cut the header short."""
    letters = re.sub(rb"\W", b"", content)
    is_blank = not content.removeprefix(codecs.BOM_UTF8).strip()
    return letters.startswith(start) or results.HEADER.startswith(content) or is_blank

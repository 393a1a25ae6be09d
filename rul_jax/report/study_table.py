"""A study's table and figure, from its runs' metrics."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import polars as pl
from matplotlib.figure import Figure
from tabulate import tabulate

from rul_jax.errors import InputError
from rul_jax.evaluation.metrics import Difference, paired
from rul_jax.pipeline import results
from rul_jax.report import plots
from rul_jax.system import files


class Metric(NamedTuple):
    header: str
    ideal: float | None = 0.0  # The variant nearest to this is marked as the best.


_METRICS = {
    "mae_h": Metric("Mean error, h"),
    "rmse_h": Metric("RMS error, h"),
    "mae_last_tenth_h": Metric("Error in the last tenth, h"),
    "pinball_h": Metric("Pinball loss, h"),
    "life_rmse": Metric("RMSE of life left"),
    "life_pinball": Metric("Pinball loss of life left"),
    "late_error": Metric("Late error of life left"),
    "coverage_90": Metric("Coverage of the 90% interval", 0.9),
    "width_90_h": Metric("Width of the 90% interval, h", None),
    "score": Metric("PHM2012 score", 1),
    "warned": Metric("Share warned", 1),
    "life_used": Metric("Share of life used", None),
    "cost": Metric("Cost"),
    "label_mae": Metric("MAE against own label"),
    "label_rmse": Metric("RMSE against own label"),
    "label_score": Metric("Score against own label", 1),
    "correlation": Metric("Correlation with age", 1),
    "wear_correlation": Metric("Correlation with wear", 1),
    "monotonicity": Metric("Monotonicity", 1),
    "trendability": Metric("Trendability", 1),
    "prognosability": Metric("Prognosability", 1),
    "robustness": Metric("Robustness", 1),
}


def _metric(name: str) -> Metric:
    return _METRICS.get(name, Metric(name, None))


class Cell(NamedTuple):
    """One variant's figure. The difference is from the first variant, paired over units."""

    mean: float
    seed_deviation: float
    difference: float
    difference_margin: float  # Half the width of its 95% t interval.
    by_unit: dict[str, float]  # Means over seeds.


def summarise(
    runs: Sequence[Mapping[str, Any]], metric: str, reference: Cell | None
) -> Cell | None:
    """Combine one variant's scores over its seeds, or return None if it lacks the metric."""
    if any(run.get(metric) is None for run in runs):
        return None
    values = [run[metric] for run in runs]
    units = [
        unit
        for unit in runs[0]["by_unit"]
        if all(run["by_unit"].get(unit, {}).get(metric) is not None for run in runs)
    ]
    by_unit = {
        unit: float(np.mean([run["by_unit"][unit][metric] for run in runs])) for unit in units
    }
    pairs = [
        by_unit[unit] - reference.by_unit[unit]
        for unit in by_unit
        if reference and unit in reference.by_unit
    ]
    difference = paired(np.array(pairs)) if pairs else Difference(np.nan, np.nan)
    return Cell(
        mean=float(np.mean(values)),
        seed_deviation=float(np.std(values, ddof=1)) if len(values) > 1 else np.nan,
        difference=difference.mean,
        difference_margin=difference.margin,
        by_unit=by_unit,
    )


def _text(value: float, margin: float, sign: str = "") -> str:
    digits = 3 if abs(value) < 10 else 1
    return (
        ""
        if np.isnan(value)
        else f"{value:{sign}.{digits}f}" + f" ± {margin:.{digits}f}" * bool(np.isfinite(margin))
    )


def _best(metric: str, column: Mapping[str, Cell]) -> list[str]:
    """Return the variants whose figure, as it is printed, lies nearest to the ideal."""
    ideal = _metric(metric).ideal
    if ideal is None or len(column) < 2:
        return []
    distances = {
        name: abs(float(_text(cell.mean, np.nan)) - ideal) for name, cell in column.items()
    }
    return [name for name, distance in distances.items() if distance == min(distances.values())]


def _rows(
    variants: Sequence[str], cells: Mapping[str, Mapping[str, Cell]], bold: str
) -> list[list[str]]:
    """Return the table's text, with the best of each column put into the template `bold`."""

    def text(metric: str, variant: str) -> str:
        if variant not in cells[metric]:
            return ""
        plain = _text(*cells[metric][variant][:2])
        return bold.format(plain) if variant in _best(metric, cells[metric]) else plain

    first = next(iter(cells.values()))
    return [
        [
            variant,
            *(text(metric, variant) for metric in cells),
            _text(*first[variant][2:4], "+") if variant in first else "",
        ]
        for variant in variants
    ]


def write(
    folder: Path,
    title: str,
    scores: Mapping[str, Sequence[Mapping[str, Any]]],
    metrics: Sequence[str],
    simulated: bool,
) -> str:
    """Write table.csv, table.md, table.tex and figure.png, and return the Markdown."""
    cells: dict[str, dict[str, Cell]] = {metric: {} for metric in metrics}
    for metric, column in cells.items():
        for variant, runs in scores.items():
            if cell := summarise(runs, metric, next(iter(column.values()), None)):
                column[variant] = cell
        if not column:
            raise InputError(
                f"No run of this study has the metric {metric!r}. Each run's {results.METRICS} lists them."
            )
    variants = [name for name in scores if any(name in column for column in cells.values())]
    header = ["", *(_metric(metric).header for metric in cells), "Paired difference"]
    seeds = len(next(iter(scores.values())))
    caption = (
        f"{title}. {results.SIMULATED + ' ' if simulated else ''}Means over held-out units, ± the deviation over "
        f"{seeds} seed{'s' * (seeds > 1)}; the best is in bold. The difference is of the first column "
        "from its first row, with its 95% interval over units."
    )
    table = tabulate(_rows(variants, cells, "**{}**"), header, "github", disable_numparse=True)
    markdown = f"{caption}\n\n{table}\n"
    # Commands go in after tabulate has escaped the text.
    latex = tabulate(
        _rows(variants, cells, "«{}»"), header, "latex_booktabs", disable_numparse=True
    )
    latex = latex.translate(str.maketrans({"±": r"$\pm$", "«": r"\textbf{", "»": "}"}))
    files.write_bytes(folder / "table.md", markdown.encode())
    files.write_bytes(folder / "table.tex", f"% {caption}\n{latex}\n".encode())
    files.write_bytes(folder / "table.csv", _csv(cells, simulated))
    files.write_bytes(folder / "figure.png", _figure(title, variants, cells, simulated))
    return markdown


def _csv(cells: Mapping[str, Mapping[str, Cell]], simulated: bool) -> bytes:
    rows = [
        {
            "variant": variant,
            "metric": metric,
            "simulated": simulated,
            **dict(zip(Cell._fields, cell[:4], strict=False)),
        }
        | {f"unit {unit}": value for unit, value in cell.by_unit.items()}
        for metric, column in cells.items()
        for variant, cell in column.items()
    ]
    return results.to_csv(pl.DataFrame(rows, infer_schema_length=None).fill_nan(None))


@matplotlib.rc_context(plots.STYLE)
def _figure(
    title: str, variants: list[str], cells: Mapping[str, Mapping[str, Cell]], simulated: bool
) -> bytes:
    figure = Figure(
        figsize=(1.5 + 2.3 * len(cells), 1.4 + 0.35 * len(variants)), layout="constrained"
    )
    panels = figure.subplots(1, len(cells), sharey=True, squeeze=False)[0]
    for axes, (metric, column) in zip(panels, cells.items(), strict=True):
        for variant, cell in column.items():
            row = variants.index(variant)
            axes.plot(list(cell.by_unit.values()), [row] * len(cell.by_unit), "|", color=plots.GREY)
            axes.errorbar(
                cell.mean, row, xerr=np.nan_to_num(cell.seed_deviation), fmt="o", color=plots.BLUE
            )
        axes.set_title(_metric(metric).header)
    panels[0].set(
        yticks=range(len(variants)), yticklabels=variants, ylim=(len(variants) - 0.5, -0.5)
    )
    figure.suptitle(title, x=0.005, ha="left", weight="bold")
    figure.supxlabel("dots: mean and deviation over seeds; ticks: single units", size=8)
    return plots.png(figure, simulated)

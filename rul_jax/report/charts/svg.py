"""Charts as inline SVG. The curves stretch to the page's width, and the text keeps its size."""

import numpy as np
from markupsafe import Markup, escape

from rul_jax.report.charts.axes import Axis
from rul_jax.report.charts.chart import Chart, Line

WIDTH, HEIGHT = 600, 200  # Of the grid to which points are rounded.


def draw(chart: Chart) -> Markup:
    band, x, y = chart.band, chart.x, chart.y
    keys = [(line.style, line.label) for line in chart.lines if line.label]
    shapes = [_line(chart, line) for line in reversed(chart.lines)]
    if band:
        outline = np.append(band.x, band.x[::-1]), np.append(band.high, band.low[::-1])
        shapes.insert(0, f'<path class="band" d="{_path(_points(x, y, *outline))}z"/>')
        keys.append(("band", band.label))
    grid = "".join(f"M0 {HEIGHT * (1 - y.fraction(value)):.0f}h{WIDTH}" for value, _ in y.ticks)
    grid += "".join(f"M{WIDTH * x.fraction(value):.0f} 0v{HEIGHT}" for value, _ in x.ticks)
    legend = "".join(f'<span><i class="{style}"></i>{escape(text)}</span>' for style, text in keys)
    return Markup(
        f"<figure><figcaption><b>{escape(chart.title)}</b>{legend}</figcaption>"
        f'<svg role="img" aria-label="{escape(chart.title)}">'
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" preserveAspectRatio="none">'
        f'<path class="grid" d="{grid}"/>{"".join(shapes)}</svg>'
        f"{_spells(chart)}{_labels(x, y)}</svg><small>{escape(x.caption)}</small></figure>"
    )


def _points(x_axis: Axis, y_axis: Axis, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return [points, 2] on the grid. Those far outside it are drawn nearer."""
    fractions = np.stack([x_axis.fraction(x), 1 - y_axis.fraction(y)], axis=1)
    return np.rint(fractions.clip(-2, 3) * np.array([[WIDTH, HEIGHT]]))


def _path(points: np.ndarray) -> str:
    """Join points by relative steps, which take few digits."""
    whole = points.astype(int)
    steps = np.diff(whole, axis=0)
    text = " ".join(map(str, steps[steps.any(1)].ravel().tolist())).replace(" -", "-")
    return f"M{whole[0, 0]} {whole[0, 1]}l{text or '0 0'}"


def _line(chart: Chart, line: Line) -> str:
    points = _points(chart.x, chart.y, line.x, line.y)
    is_known = np.isfinite(points).all(1)
    edges = np.flatnonzero(np.diff(is_known, prepend=False, append=False)).reshape(-1, 2)
    curve = "".join(_path(points[start:stop]) for start, stop in edges)
    shape = f'<path class="{line.style}" d="{curve}"/>'
    if line.has_dots:
        dots = "".join(f"M{x:.0f} {y:.0f}h0" for x, y in points[is_known].tolist())
        shape += f'<path class="{line.style} dots" d="{dots}"/>'
    return shape


def _spells(chart: Chart) -> str:
    bars = []
    for state, *ends in chart.spells:
        start, stop = 100 * chart.x.fraction(np.array(ends))
        size = f'x="{start:.1f}%" width="{max(stop - start, 0.5):.1f}%"'
        bars.append(f'<rect class="{state}" {size} y="100%" height="7"/>')
    return "".join(bars)


def _labels(x: Axis, y: Axis) -> str:
    below = (f'<text x="{x.fraction(at):.1%}" y="100%">{text}</text>' for at, text in x.ticks)
    beside = (f'<text y="{1 - y.fraction(at):.1%}">{text}</text>' for at, text in y.ticks)
    return f'<g class="x">{"".join(below)}</g><g class="y">{"".join(beside)}</g>'

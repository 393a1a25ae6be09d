"""Digests of the code that makes a result. Files are parsed, never imported."""

import ast
import functools
import importlib.util
import itertools
import sys
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

from rul_jax.system import files

PACKAGE = Path(__file__).resolve().parents[1]
_LIBRARY_FOLDERS = ("site-packages", "dist-packages")
_PARSING = threading.Lock()  # In Python 3.11, two threads in `ast.parse` can corrupt its state.


def file_of(module: str, beside: Path | None = None) -> Path | None:
    """Return a module's source file, looking first in the folder `beside`."""
    top, *parts = module.split(".")
    if top in sys.stdlib_module_names or top == "__main__":
        return None
    spec = importlib.util.find_spec(top)  # For a top-level name, this runs nothing.
    roots = [beside / top] if beside else []
    if spec:
        roots += map(Path, spec.submodule_search_locations or [spec.origin or top])
    return _first_module(root.with_suffix("").joinpath(*parts) for root in roots)


def _first_module(stems: Iterable[Path]) -> Path | None:
    paths = (path for stem in stems for path in (stem / "__init__.py", stem.with_suffix(".py")))
    return next((path.resolve() for path in paths if path.is_file()), None)


@functools.cache
def _parsed(source: bytes) -> tuple[str, tuple[tuple[int, str], ...]]:
    """Return a digest that ignores comments and layout, and the level and name of each import."""
    with _PARSING:
        tree, imports = ast.parse(source), []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [(0, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [node.module or "", *(f"{node.module or ''}.{a.name}" for a in node.names)]
            imports += [(node.level, name.strip(".")) for name in names]
    return files.digest(ast.unparse(tree)), tuple(imports)


def _imported(path: Path) -> Iterator[Path | None]:
    for level, name in _parsed(path.read_bytes())[1]:
        if level:
            yield _first_module([path.parents[level - 1].joinpath(*name.split("."))])
        else:
            yield file_of(name, None if (path.parent / "__init__.py").exists() else path.parent)


def _library(path: Path) -> str | None:
    """Return the installed package that a file belongs to, if it does."""
    pairs = itertools.pairwise(path.parts)
    return next((name for folder, name in pairs if folder in _LIBRARY_FOLDERS), None)


def digest(starts: Iterable[Path], into_package: bool = True) -> str:
    """Digest these files and all that they import, but for installed libraries other than their own.

    The place of the files does not count. Without `into_package`, rul-jax counts as such a library.
    """
    waiting = [path.resolve() for path in starts]
    found, own = set(waiting), {None, *map(_library, waiting)}
    while waiting:
        for path in filter(None, _imported(waiting.pop())):
            counts = into_package if path.is_relative_to(PACKAGE) else _library(path) in own
            if counts and path not in found:
                found.add(path)
                waiting.append(path)
    return files.digest(sorted(_parsed(path.read_bytes())[0] for path in found))

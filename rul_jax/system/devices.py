"""Setting up JAX, and running a function over many rows on all devices."""

import functools
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np

from rul_jax.system import cores, files
from rul_jax.system.trees import Tree

AXIS = "devices"
_thread = threading.local()


def set_up() -> None:
    """Make one CPU device per core and keep compiled programs. Call before any JAX operation."""
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(files.cache_folder() / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    if jax.config.values["jax_default_matmul_precision"] is None:  # A GPU's default is TF32.
        jax.config.update("jax_default_matmul_precision", "highest")
    is_chosen_by_flag = "device_count" in os.environ.get("XLA_FLAGS", "")
    if jax.config.values["jax_num_cpu_devices"] <= 0 and not is_chosen_by_flag:
        try:
            jax.config.update("jax_num_cpu_devices", cores.count())
        except RuntimeError:  # The caller has used JAX already, and keeps the devices it has.
            return


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def keep_to(team: Sequence[Any]) -> None:
    """Let this thread use only these devices."""
    _thread.team = tuple(team)


def local() -> tuple[Any, ...]:
    """Return the devices of this process that this thread may use."""
    return getattr(_thread, "team", None) or tuple(jax.local_devices())


def helper() -> ThreadPoolExecutor:
    """Return one more thread, which keeps to this one's devices."""
    return ThreadPoolExecutor(1, initializer=keep_to, initargs=(local(),))


def replicate(tree: Tree, team: Sequence[Any]) -> Tree:
    """Copy arrays to each device, as a pmap over `AXIS` returns them, so that it compiles once."""
    mesh = jax.sharding.Mesh(np.array(team), (AXIS,))
    return jax.device_put(tree, jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec()))


@functools.cache
def _parallel(
    function: Callable[..., Tree], static: Any, team: tuple[Any, ...]
) -> Callable[..., Tree]:
    def run(params: Tree, blocks: jax.Array) -> Tree:
        return jax.lax.map(lambda rows: function(static, params, rows), blocks)

    return jax.pmap(run, AXIS, in_axes=(None, 0), devices=team)


def map_rows(
    function: Callable[[Any, Tree, jax.Array], jax.Array],
    static: Any,
    params: Tree,
    rows: Any,
    block: tuple[int, int],
) -> np.ndarray:
    """Apply `function(static, params, rows)` to any number of rows.

    Every call has one shape, so nothing recompiles and a row's result does not depend on its
    neighbours. Loading the next rows overlaps with computing the last.

    Args:
        function: Maps rows to one result each. With `static` it keys the compiled program.
        static: A hashable, such as a Flax module.
        params: Passed whole to every device.
        rows: Anything with a length and slices, such as a lazy view of a memory map.
        block: How many micro-batches a device takes per call, and of how many rows.
    """
    shape = (len(local()), *(block if on_cpu() else (1, 8 * block[0] * block[1])))
    size = int(np.prod(shape))
    run, params = _parallel(function, static, local()), replicate(params, local())
    results: list[Any] = []
    for start in range(0, len(rows), size):
        part = np.asarray(rows[start : start + size], np.float32)
        if len(part) < size:
            filler = np.broadcast_to(part[-1], (size - len(part), *part.shape[1:]))
            part = np.concatenate([part, filler])
        results.append(run(params, part.reshape(*shape, *part.shape[1:])))
        if len(results) > 2:
            results[-3] = np.array(results[-3])
    joined = np.concatenate([np.asarray(result) for result in results])
    return joined.reshape(-1, *joined.shape[3:])[: len(rows)]

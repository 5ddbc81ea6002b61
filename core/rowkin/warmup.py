"""Small jobs that reach every kernel. `python -m rowkin.warmup NAME…` runs the named ones."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from rowkin.clusterings.hierarchies import hierarchy_record
from rowkin.jobs.generate import mixed_blobs
from rowkin.kernels import parallel
from rowkin.pipeline import run
from rowkin.specs.algorithms import ALGORITHMS
from rowkin.specs.jobs import Cluster, Sweep, Validate

LATE_IN_A_SWEEP = ["hierarchical", "indices"]
"""A second process can compile these while a first sweep compiles what it needs sooner."""


def _table(rows: int = 120) -> Any:
    """Mixed, with one gap, which has kernels of its own."""
    table = mixed_blobs(rows, 3, 3, 2)
    with_gap = [None, *table["x0"].to_pylist()[1:]]
    return table.set_column(0, "x0", [with_gap])


def _algorithm(name: str, **parameters: Any) -> None:
    k = None if ALGORITHMS[name].about.finds_k else 3
    spec = Cluster.model_validate({"algorithm": {"name": name, **parameters}, "k": k, "indices": [], "truth": "truth"})
    new_row = mixed_blobs(4, 3, 3, 2, seed=1).to_batches()[0][:1]
    for clustering in run(_table(), spec).clusterings:
        predictor = clustering.predictor
        predictor.explain_row(new_row)
        if predictor.hierarchy:
            hierarchy_record(predictor.hierarchy, limit=2)


def _large_tables() -> None:
    """Just large enough to be measured in single precision, to be sampled, and to be placed in single precision."""
    run(mixed_blobs(4096, 3, 5, 0), Validate(labels=["truth"]))
    run(mixed_blobs(66_000, 3, 1, 0), Validate(labels=["truth"], indices=[]))
    sampled = {"algorithm": {"name": "hierarchical", "sample_rows": 4100}, "k": 3, "indices": []}
    run(mixed_blobs(4200, 3, 5, 0), Cluster.model_validate(sampled))


EXERCISES: dict[str, Callable[[], Any]] = {
    "correlated mixture": partial(_algorithm, "mixture", covariance="full"),
    "sweep": lambda: run(_table(), Sweep(truth="truth", k={"max": 4})),
    **{name: partial(_algorithm, name) for name, spec in ALGORITHMS.items() if not spec.about.needs_extra},
    "radii": partial(_algorithm, "pretopomd", networks={"near": {"columns": ["x1", "x2"]}}),
    "indices": lambda: run(_table(400), Validate(labels=["truth"], truth="c0")),
    "like columns": lambda: run({"x": [0, 1, 2], "y": [1, 2, 0], "c": list("aab")}, Validate(labels=["c"], indices=[])),
    "large tables": _large_tables,
}


def warm_up() -> Iterator[str]:
    """Yields after each exercise, so that the caller can stop for real work."""
    for name, exercise in EXERCISES.items():
        exercise()
        yield name


def compile_alongside(names: list[str]) -> subprocess.Popen[bytes] | None:
    """Fill the kernels' cache from another process, if there is a core for it. numba's compiler uses only one."""
    if parallel.thread_count() < 2:
        return None
    return subprocess.Popen([sys.executable, "-P", "-m", __name__, *names], stdin=subprocess.DEVNULL)


if __name__ == "__main__":
    for wanted in sys.argv[1:]:
        EXERCISES[wanted]()

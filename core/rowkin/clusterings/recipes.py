"""A clustering's recipe: the `cluster` job that gives the same labels on the same data."""

from typing import Any

from rowkin.algorithms.base import Fit
from rowkin.specs.jobs import Cluster, ScoredJob


def recipe_of(fit: Fit, job: ScoredJob) -> dict[str, Any]:
    """The JSON fields of a `Cluster` spec that makes `fit` again, which `job` made."""
    recipe: dict[str, Any] = {"kind": "cluster", "algorithm": fit.recipe | fit.pinned}
    k = _asked_k(fit, job)
    if k is not None:
        recipe["k"] = k
    # A field that is left unset can mean something else than its default does, as `scale` does.
    recipe["features"] = job.features.model_dump(mode="json", exclude_unset=True)
    if job.truth is not None:  # Without it, the column would become a feature.
        recipe["truth"] = job.truth
    return recipe | {"distance": job.distance, "seed": job.seed}


def _asked_k(fit: Fit, job: ScoredJob) -> int | None:
    """A method that chose its own k may give another partition when it is told that k, so it is not told."""
    if isinstance(job, Cluster):
        return job.k
    return fit.k or fit.asked_k

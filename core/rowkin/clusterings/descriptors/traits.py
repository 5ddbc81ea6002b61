"""The things that might describe a cluster, and their ranking."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rowkin.kernels.arrays import Floats
from rowkin.results import Descriptor

FIGURES = ("strength", "support", "lift", "mean", "deviation", "overall_mean", "effect")
FIELDS = ("column", "value", "unit", *FIGURES)
DescriptorValues = tuple[Any, ...]
"""A descriptor's `FIELDS`, and then the JSON of any others. A sweep makes thousands, so they stay tuples until read."""


class Subject(NamedTuple):
    column: str
    value: str | None = None
    unit: str | None = None
    details: Callable[[int], dict[str, Any]] | None = None
    """Gives a cluster's other fields. It is called only for the traits that become descriptors."""


class Traits(NamedTuple):
    subjects: list[Subject]
    figures: Floats
    """(clusters, traits, `FIGURES`); NaN where one does not apply."""
    interest: Floats
    """(clusters, traits), to rank by; minus infinity where the trait is not true of the cluster."""


def ranked(found: list[Traits], limit: int) -> list[list[DescriptorValues]]:
    """Each cluster's descriptors, at most `limit` of them, the most telling first."""
    subjects = [subject for part in found for subject in part.subjects]
    interest = np.hstack([part.interest for part in found])
    figures = np.hstack([part.figures for part in found])
    best = np.argsort(-interest.round(9), axis=1, kind="stable")[:, :limit]
    best_figures = np.take_along_axis(figures, best[:, :, None], axis=1)
    figures_or_none = np.where(np.isfinite(best_figures), best_figures, np.array(None)).tolist()
    true_counts = (interest > -np.inf).sum(axis=1).tolist()
    descriptors = []
    for cluster, own in enumerate(best.tolist()):
        chosen = zip(own[: true_counts[cluster]], figures_or_none[cluster], strict=False)
        descriptors.append([_values(subjects[trait], own_figures, cluster) for trait, own_figures in chosen])
    return descriptors


def _values(subject: Subject, figures: list[float | None], cluster: int) -> DescriptorValues:
    column, value, unit, details = subject
    return column, value, unit, *figures, json.dumps(details(cluster)) if details else None


def as_record(values: DescriptorValues) -> Descriptor:
    *fields, details = values
    return Descriptor(**dict(zip(FIELDS, fields, strict=True)) | json.loads(details or "{}"))


def stacked(shape: tuple[int, ...], **given: Floats) -> Floats:
    """The `figures` of `Traits`, from those that apply."""
    return np.stack([np.broadcast_to(given.get(figure, np.nan), shape) for figure in FIGURES], axis=-1)


def finite_or_zero(values: Floats) -> Floats:
    return np.nan_to_num(values, posinf=0, neginf=0)

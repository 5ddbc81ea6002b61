"""Runs the requested indices. No score, however it fails, ends a job."""

import importlib
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rowkin.indices.base import Undefined, Value
from rowkin.indices.inputs import SharedStatistics, Statistics
from rowkin.kernels.arrays import Floats
from rowkin.results import Score
from rowkin.specs.indices import INDICES, Sledge
from rowkin.statistics.contingency import Contingency

log = logging.getLogger(__name__)

Request = str | Sledge
"""An index's name, or its options, which include the name."""


@dataclass
class Scorecard:
    """One partition's scores, by the names of their indices."""

    scores: dict[str, Score] = field(default_factory=dict)
    per_cluster: dict[str, Floats] = field(default_factory=dict)
    """(k,) arrays from the indices that also score each cluster."""


def applicable(shared: SharedStatistics) -> list[Request]:
    """Every index that at least one of the job's partitions has the inputs for."""
    memberships = [partition.memberships for partition in shared.partitions if partition.memberships]
    ks = [partition.k for partition in shared.partitions]
    is_met = {
        None: True,
        "truth": shared.truth is not None,
        "memberships": bool(memberships),
        "likelihood": any(sums.log_likelihood is not None for sums in memberships),
        "algorithms": len(set(ks)) < len(ks),
    }
    return [name for name, index in INDICES.items() if is_met[index.needs]]


def name_of(request: Request) -> str:
    """The index that is asked for, by name alone or with options."""
    return request if isinstance(request, str) else request.name


def score(statistics: Statistics, requests: Sequence[Request]) -> Scorecard:
    """Score one partition by each index. One that is undefined or that fails gets a null, with the reason."""
    card = Scorecard()
    for request in requests:
        name = name_of(request)
        try:
            value = _evaluate(statistics, request)
        except Undefined as undefined:
            perfect = True if undefined.perfect else None
            card.scores[name] = Score(value=None, reason=undefined.reason, perfect=perfect)
        except Exception:
            log.exception("The index %s failed.", name)
            card.scores[name] = Score(value=None, reason="It could not be computed; the log has the cause.")
        else:
            card.per_cluster |= value.per_cluster
            card.scores[name] = Score(
                value=value.value,
                exact=value.sample_rows is None,
                sample_rows=value.sample_rows,
                standard_error=value.standard_error,
            )
    return card


def _evaluate(statistics: Statistics, request: Request) -> Value:
    index = INDICES[name_of(request)]
    family = importlib.import_module(f"rowkin.indices.{index.family}")
    function = getattr(family, index.name)
    subject = _against_truth(statistics) if index.family == "external" else statistics
    with np.errstate(divide="ignore", invalid="ignore"):
        answer = function(subject) if isinstance(request, str) else function(subject, request)
    value = answer if isinstance(answer, Value) else Value(answer)
    if not math.isfinite(value.value):
        raise Undefined("It has no finite value for this partition.")
    return value


def _against_truth(statistics: Statistics) -> Contingency:
    table = statistics.against_truth
    if table is None or not table.counts.size:
        raise Undefined("No row has both a cluster and a value of `truth`.")
    return table

"""Runs algorithms for all k and labels the table. A k that fails is skipped; it never ends the job."""

import importlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rowkin import embeddings
from rowkin.algorithms import Context, Fit, Unreached
from rowkin.errors import InvalidInput
from rowkin.features.famd import Famd
from rowkin.features.table import View
from rowkin.partition import Partition, label
from rowkin.results import Skipped
from rowkin.specs.algorithm import AlgorithmSpec
from rowkin.stored import Stored

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Attempt(Stored):
    """What one algorithm made of the requested k."""

    variant: str
    recipe: dict[str, Any]
    answers: list[Fit | Unreached]
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, spec: AlgorithmSpec, answers: Sequence[Fit | Unreached], context: Context) -> "Attempt":
        return cls(
            spec.variant,
            spec.model_dump(mode="json", exclude_unset=True) | {"name": spec.name},
            [*answers],
            [*context.notes],
        )


def attempt(spec: AlgorithmSpec, context: Context, ks: list[int]) -> Attempt:
    feasible, beyond = within_reach(context, ks)
    return Attempt.of(spec, [*(_guarded(spec, context, feasible) if feasible or not ks else []), *beyond], context)


def within_reach(context: Context, ks: list[int]) -> tuple[list[int], list[Unreached]]:
    pool = context.table.pool
    reason = f"{'The table' if pool.is_whole else 'Its sample'} has only {len(pool)} distinct rows."
    return [k for k in ks if k <= len(pool)], [Unreached(k, reason) for k in ks if k > len(pool)]


def label_all(context: Context, attempts: Sequence[Attempt]) -> tuple[list[Partition], list[Skipped]]:
    """One pass places every row under every fit."""
    fits = [(one, answer) for one in attempts for answer in one.answers if isinstance(answer, Fit)]
    unreached = [(one, answer) for one in attempts for answer in one.answers if isinstance(answer, Unreached)]
    partitions: dict[tuple[str, int], Partition] = {}
    for (one, fit), found in zip(fits, label(context.table, [fit for _, fit in fits]), strict=True):
        variant = f"{one.variant} {fit.setting}".strip()
        if fit.k in (None, found.k) and found.k:
            partitions.setdefault((variant, found.k), replace(found, variant=variant, recipe=one.recipe))
        else:
            unreached.append((one, Unreached(fit.k, f"It could tell only {found.k} clusters apart.")))
    context.notes.update(dict.fromkeys(note for one in attempts for note in one.notes))
    unreached.sort(key=lambda entry: (attempts.index(entry[0]), entry[1].k or 0))
    skipped = [
        Skipped(algorithm=one.recipe["name"], variant=one.variant, k=why.k, reason=why.reason) for one, why in unreached
    ]
    return list(partitions.values()), skipped


def _guarded(spec: AlgorithmSpec, context: Context, ks: list[int]) -> list[Fit | Unreached]:
    try:
        return _fit(spec, context, ks)
    except InvalidInput as refusal:
        reason = str(refusal)
    except MemoryError:
        reason = "It ran out of memory. Use fewer rows or columns."
    except Exception:
        log.exception("%s failed for k in %s.", spec.name, ks)
        if len(ks) > 1 and not spec.about.finds_k:
            return [answer for k in ks for answer in _guarded(spec, context, [k])]
        reason = "The fit failed; the log has the cause."
    return [Unreached(k, reason) for k in ks] or [Unreached(None, reason)]


def _fit(spec: AlgorithmSpec, context: Context, ks: list[int]) -> list[Fit | Unreached]:
    module, table = importlib.import_module(f"rowkin.algorithms.{spec.name}"), context.table
    if spec.reduce is None:
        return list(module.fit(spec, context, ks))
    view: View
    if spec.reduce == "famd":
        view = Famd.fit(table, spec.components)
    else:
        sample = context.sample.thinned(embeddings.MOST_ROWS)
        context.note_sampling(spec.reduce, sample)
        coordinates = embeddings.embed(spec.reduce, table, sample.features, spec.components or 2, context.seed)
        view = embeddings.Embedding.of(sample.features, coordinates)
    return context.through(view, lambda inner: module.fit(spec, inner, ks))

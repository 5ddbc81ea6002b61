"""Runs an algorithm for all k. A k that fails is skipped; it never ends the job."""

import importlib
import logging
from collections.abc import Iterable
from dataclasses import replace
from types import ModuleType

from rowkin.algorithms import embeddings
from rowkin.algorithms.base import Context, Fit, NoFit, seen_through
from rowkin.errors import InvalidInput
from rowkin.features.famd import Famd
from rowkin.features.view import View
from rowkin.models.embedding import Embedding
from rowkin.results import Skipped
from rowkin.specs.algorithm import AlgorithmSpec
from rowkin.views.catalogue import Views, views_of

log = logging.getLogger(__name__)

EMBEDDING_COMPONENTS = 2
REFINING_ROWS = 8000


def fit_algorithm(spec: AlgorithmSpec, context: Context, ks: list[int]) -> list[Fit | Skipped]:
    """For each k, the algorithm's fit or the reason that it has none. With no `ks`, it finds its own."""
    return credited(try_algorithm(spec, context, ks), spec, spec.variant)


def try_algorithm(spec: AlgorithmSpec, context: Context, ks: list[int]) -> list[Fit | NoFit]:
    """`fit_algorithm`, before its answers are credited."""
    feasible, too_many = feasible_ks(context, ks)
    if ks and not feasible:
        return [*too_many]
    return [*_surviving_failures(spec, context, feasible), *too_many]


def fit_pilot(spec: AlgorithmSpec, views: Views, rows: int, ks: list[int]) -> list[Fit | NoFit]:
    """The answers for `views.sample(rows)` alone. Their models take rows that are already in the spec's view."""
    assert spec.view
    return try_algorithm(spec.model_copy(update={"view": None}), views.pilot(spec.view, rows), ks)


def credited(answers: Iterable[Fit | NoFit], spec: AlgorithmSpec, variant: str) -> list[Fit | Skipped]:
    """The answers, each marked with the algorithm that gave it."""
    recipe = spec.model_dump(mode="json", exclude_unset=True) | {"name": spec.name}

    def credit(answer: Fit | NoFit) -> Fit | Skipped:
        if isinstance(answer, Fit):
            return replace(answer, variant=variant, recipe=recipe)
        return Skipped(algorithm=spec.name, variant=variant, k=answer.k, reason=answer.reason)

    return [credit(answer) for answer in answers]


def feasible_ks(context: Context, ks: list[int]) -> tuple[list[int], list[NoFit]]:
    """The k for which there are enough distinct rows, and a `NoFit` for each of the others."""
    pool = context.table.pool
    subject = "The table" if pool.is_whole else "Its sample"
    reason = f"{subject} has only {len(pool)} distinct rows."
    feasible = [k for k in ks if k <= len(pool)]
    too_many = [NoFit(k, reason) for k in ks if k > len(pool)]
    return feasible, too_many


def _surviving_failures(spec: AlgorithmSpec, context: Context, ks: list[int]) -> list[Fit | NoFit]:
    """After a crash, each k is tried alone, so that the one at fault takes no other with it."""
    try:
        return _fit(spec, context, ks)
    except InvalidInput as refusal:
        reason = str(refusal)
    except MemoryError:
        reason = "It ran out of memory. Use fewer rows or columns."
    except Exception:
        log.exception("%s failed for k in %s.", spec.name, ks)
        if len(ks) > 1 and not spec.about.finds_k:
            return [answer for k in ks for answer in _surviving_failures(spec, context, [k])]
        reason = "The fit failed; the log has the cause."
    if not ks:
        return [NoFit(None, reason)]
    return [NoFit(k, reason) for k in ks]


def _fit(spec: AlgorithmSpec, context: Context, ks: list[int]) -> list[Fit | NoFit]:
    if spec.view is None:
        return _fit_directly(spec, context, ks)
    views = views_of(context)
    for change in views.changes:
        context.note(change)
    answers = fit_pilot(spec, views, spec.pilot_rows, ks)
    rows = views.sample(spec.pilot_rows)
    if not rows.is_whole:
        answers = _extended(spec, views, answers)
    for view in reversed(views.chain(spec.view).views):
        answers = seen_through(view, answers)
    return answers


def _extended(spec: AlgorithmSpec, views: Views, answers: list[Fit | NoFit]) -> list[Fit | NoFit]:
    """A pilot's answers, refined on all rows where the algorithm can. Otherwise their models place the other rows."""
    assert spec.view
    refine = getattr(_module(spec), "refine", None)
    if refine is None or spec.reduce:
        views.context.note_sampling(spec.name, views.sample(spec.pilot_rows))
        return answers
    context = views.in_view(spec.view, max(REFINING_ROWS, spec.pilot_rows))
    pilots = {answer.k: answer.model for answer in answers if isinstance(answer, Fit)}
    refined = {fit.k: fit for fit in refine(spec, context, pilots)} if pilots else {}
    return [refined.get(answer.k, answer) for answer in answers]


def _module(spec: AlgorithmSpec) -> ModuleType:
    return importlib.import_module(f"rowkin.algorithms.{spec.name}")


def _fit_directly(spec: AlgorithmSpec, context: Context, ks: list[int]) -> list[Fit | NoFit]:
    algorithm = _module(spec)
    if spec.reduce is None:
        return list(algorithm.fit(spec, context, ks))
    view = _reduction(spec.reduce, spec.components, context)
    return context.through(view, lambda viewed: algorithm.fit(spec, viewed, ks))


def _reduction(method: str, components: int | None, context: Context) -> View:
    if method == "famd":
        return Famd.fit(context.table, components)
    sample = context.sample.thinned(embeddings.MOST_ROWS)
    context.note_sampling(method, sample)
    dimensions = components or EMBEDDING_COMPONENTS
    coordinates = embeddings.embed(method, context.table, sample.features, dimensions, context.seed)
    return Embedding.of(sample.features, coordinates)

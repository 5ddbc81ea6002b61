"""A `sweep` job: find candidates over a range of k, score each, and name the best, by `rowkin.selection`."""

from rowkin.algorithms.base import Context, Fit
from rowkin.clusterings.earlier import Earlier
from rowkin.features.encoder import Encoder
from rowkin.features.source import Source
from rowkin.host import Host
from rowkin.jobs.outcome import Outcome
from rowkin.jobs.steps import CHOOSING, FITTING, encoded
from rowkin.partitions.fitting import fit_algorithm
from rowkin.results import Skipped
from rowkin.selection.chooser import Chooser
from rowkin.selection.recommend import Judge, least_size
from rowkin.selection.search import Search, SearchPlan, search
from rowkin.selection.short_list import fit_listed, short_list
from rowkin.specs.algorithm import MOST_PILOT_ROWS, AlgorithmSpec
from rowkin.specs.algorithms import Hierarchical, KMeans, KModes, KPrototypes, Mixture
from rowkin.specs.jobs import KRange, Sweep
from rowkin.views.catalogue import views_of

MOST_TREE_ROWS = 300_000


def sweep(
    spec: Sweep, source: Source, host: Host, align_to: Earlier | None = None, chooser: Chooser | None = None
) -> Outcome:
    """The candidates' clusterings, with the verdict on them. By default the chooser is the shipped one."""
    with encoded(spec, source, host) as steps:
        context = steps.context
        ks = _ks(spec.k, distinct_rows=len(context.table.pool))

        def searched() -> Search | None:
            views = views_of(context)
            may_go_further = spec.has_short_list and "max" not in spec.k.model_fields_set
            plan = SearchPlan.of(views, ks, spec.budget, highest_k=host.max_k if may_go_further else ks[-1])
            return search(views, plan, least_size(spec, context), chooser or Chooser.shipped())

        found = None
        if spec.has_short_list:
            host.progress(FITTING, "searching")
            found, fits = steps.once(lambda: _with_listed_fits(searched(), context, ks))
            partitions, skipped = steps.label(fits)
        else:
            partitions, skipped = steps.fit(spec.algorithms or _curve_algorithms(context), ks)
        clusterings = steps.score_and_describe(spec, partitions, align_to)

        host.progress(CHOOSING, "choosing")
        judge = Judge(spec, clusterings, partitions, context, host)
        if spec.select_by != "auto":
            verdict = judge.by_index()
        else:
            verdict = judge.by_search(found if spec.has_short_list else searched())
        return steps.outcome(clusterings, skipped=skipped, **vars(verdict))


def _ks(asked: KRange, distinct_rows: int) -> list[int]:
    """The default range stops where the table does. One that was asked for is kept, so that its misses are listed."""
    highest = asked.max
    if "max" not in asked.model_fields_set:
        highest = max(asked.min, min(asked.max, distinct_rows))
    return list(range(asked.min, highest + 1))


def _with_listed_fits(
    found: Search | None, context: Context, ks: list[int]
) -> tuple[Search | None, list[Fit | Skipped]]:
    """Where the search has nothing, k-means on all columns gives the least k, or the reason that it cannot."""
    if found is None:
        return None, fit_algorithm(KMeans(), context, ks[:1])
    return found, fit_listed(found, short_list(found, len(context.table)), context)


def _curve_algorithms(context: Context) -> list[AlgorithmSpec]:
    """What an index chooses among if the sweep names no algorithms. It needs each one's scores at every k."""
    encoder = context.table.encoder
    algorithms = [Mixture(view="even"), _centres_for(encoder)]
    if len(context.table) <= MOST_TREE_ROWS and not encoder.has_baskets:
        algorithms.append(Hierarchical(view="even"))
    return algorithms


def _centres_for(encoder: Encoder) -> AlgorithmSpec:
    if encoder.has_baskets or not encoder.categories:
        return KMeans(view="even")
    centres = KPrototypes if encoder.numbers else KModes
    return centres(view="even", pilot_rows=MOST_PILOT_ROWS)

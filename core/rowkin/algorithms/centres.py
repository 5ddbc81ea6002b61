"""The fit that k-means, k-modes and k-prototypes share. They differ only in their `CentreRule`."""

from rowkin.algorithms.base import Context, Fit
from rowkin.algorithms.coreset import affordable_coreset
from rowkin.algorithms.restarts import best_runs
from rowkin.features.batch import Features
from rowkin.models.centres import Centres
from rowkin.models.costs import CentreRule, costs_of
from rowkin.statistics.tallies import Centroids


def fit_centres(context: Context, ks: list[int], rule: CentreRule, starts: int, binned: bool = False) -> list[Fit]:
    """For each k, the best of that many starts of Lloyd's algorithm. With `binned`, numbers count as categories."""
    rows = context.sample.binned if binned else context.sample
    sample = affordable_coreset(rows, len(context.sample))
    runs = best_runs(context, sample, ks, rule, starts)
    models = [Centres(*run.costs, binned) for run in runs]
    if not sample.is_whole:
        models = _step_on_all_rows(context, models, ks, rule, binned)
    return [Fit(k, model, {"cost": run.cost}) for k, model, run in zip(ks, models, runs, strict=True)]


def _step_on_all_rows(
    context: Context, models: list[Centres], ks: list[int], rule: CentreRule, binned: bool
) -> list[Centres]:
    """One more round of Lloyd's algorithm for every k, in a pass over the table that they share."""

    def tally_batch(batch: Features, _: slice) -> list[Centroids]:
        view = batch.binned if binned else batch
        centroids = []
        for model, k in zip(models, ks, strict=True):
            labels, _costs = model.cheapest(batch)
            centroids.append(Centroids.of(view, labels, k))
        return centroids

    totals = context.table.total(tally_batch)
    return [Centres(*costs_of(total.tally, total.encoder, rule), binned) for total in totals]

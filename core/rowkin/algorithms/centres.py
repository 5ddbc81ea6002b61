"""The fit that k-means, k-modes and k-prototypes share. They differ only in their `CentreRule`."""

from rowkin.algorithms.base import Context, Fit
from rowkin.algorithms.coreset import affordable_rows, coreset
from rowkin.algorithms.lloyd import FINE_TOLERANCE, Run, converge
from rowkin.algorithms.restarts import best_runs
from rowkin.algorithms.subspace import rows_to_separate
from rowkin.features.batch import Features
from rowkin.features.sample import Sample
from rowkin.models.base import Model
from rowkin.models.centres import Centres
from rowkin.models.costs import CentreRule, costs_of
from rowkin.statistics.tallies import Centroids


def fit_centres(context: Context, ks: list[int], rule: CentreRule, starts: int, binned: bool = False) -> list[Fit]:
    """For each k, the best of that many starts of Lloyd's algorithm. With `binned`, numbers count as categories."""
    rows = context.sample.binned if binned else context.sample
    ks_by_size: dict[int, list[int]] = {}
    for k in ks:
        ks_by_size.setdefault(_sample_size(rows, k), []).append(k)
    fits: dict[int, Fit] = {}
    for size, of_size in ks_by_size.items():
        found = _fit_sample(context, coreset(rows, size), of_size, rule, starts, binned)
        fits.update(zip(of_size, found, strict=True))
    return [fits[k] for k in ks]


def refine_centres(context: Context, pilots: dict[int, Model], rule: CentreRule) -> list[Fit]:
    """A pilot's model for each k, converged on the context's sample, and then taken one step on all rows."""
    runs = []
    for k, pilot in pilots.items():
        assert isinstance(pilot, Centres)
        runs.append(converge(context.sample.features, rule, pilot.costs, k, FINE_TOLERANCE))
    return _fits_of(context, context.sample, runs, list(pilots), rule, binned=False)


def _sample_size(rows: Sample, k: int) -> int:
    """The affordable rows, doubled until they can separate k groups. Nearby values of k thus share a sample."""
    encoder = rows.features.encoder
    size = affordable_rows(len(encoder.names))
    while size < rows_to_separate(encoder, k):
        size *= 2
    return min(size, len(rows))


def _fit_sample(
    context: Context, sample: Sample, ks: list[int], rule: CentreRule, starts: int, binned: bool
) -> list[Fit]:
    return _fits_of(context, sample, best_runs(context, sample, ks, rule, starts), ks, rule, binned)


def _fits_of(
    context: Context, sample: Sample, runs: list[Run], ks: list[int], rule: CentreRule, binned: bool
) -> list[Fit]:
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

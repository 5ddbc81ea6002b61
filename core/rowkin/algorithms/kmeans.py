"""k-means: squared Euclidean distance to each cluster's mean."""

from rowkin.algorithms.base import Context, Fit, Fits
from rowkin.algorithms.centres import fit_centres, refine_centres
from rowkin.models.base import Model
from rowkin.models.costs import MEAN, CentreRule
from rowkin.specs.algorithms import KMeans


def fit(spec: KMeans, context: Context, ks: list[int]) -> Fits:
    return fit_centres(context, ks, CentreRule.of(context.table.encoder, MEAN), spec.starts)


def refine(spec: KMeans, context: Context, pilots: dict[int, Model]) -> list[Fit]:
    return refine_centres(context, pilots, CentreRule.of(context.table.encoder, MEAN))

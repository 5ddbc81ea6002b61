"""k-means: squared Euclidean distance to each cluster's mean."""

from rowkin.algorithms.base import Context, Fits
from rowkin.algorithms.centres import fit_centres
from rowkin.models.costs import MEAN, CentreRule
from rowkin.specs.algorithms import KMeans


def fit(spec: KMeans, context: Context, ks: list[int]) -> Fits:
    return fit_centres(context, ks, CentreRule.of(context.table.encoder, MEAN), spec.starts)

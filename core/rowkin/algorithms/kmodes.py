"""k-modes (Huang 1998) and k-histograms (He et al. 2005)."""

from rowkin.algorithms.base import Context, Fits
from rowkin.algorithms.centres import fit_centres
from rowkin.models.costs import HISTOGRAM, MODE, CentreRule
from rowkin.specs.algorithms import KModes


def fit(spec: KModes, context: Context, ks: list[int]) -> Fits:
    context.note_binning(spec.name)
    rule = CentreRule.of(context.table.encoder.binned, MODE if spec.centre == "mode" else HISTOGRAM)
    return fit_centres(context, ks, rule, spec.starts, binned=True)

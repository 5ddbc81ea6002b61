"""A `stability` job: measure how much of each of an earlier clustering's clusters comes back in resamples."""

from rowkin.clusterings.earlier import Earlier
from rowkin.host import Host
from rowkin.results import Result
from rowkin.selection.stability import stability

RESAMPLED_ROWS = 3000


def measure_stability(earlier: Earlier, resamples: int, seed: int, host: Host) -> Result:
    """From the clustering's reference sample, so the dataset is not read again."""
    host.progress(0.1, "resampling")
    return Result(stability=stability(earlier.predictor, resamples, RESAMPLED_ROWS, seed, host))

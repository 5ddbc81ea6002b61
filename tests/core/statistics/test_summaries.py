import numpy as np
import pytest

from rowkin.distances.cluster_distances import DistanceExtremes
from rowkin.statistics.summaries import Targets, extremes_of


def test_the_unevenness_of_a_sample_is_scaled_up_to_its_cluster():
    """Spacings of 1 and 3 are each half their mean away from it, so a cluster of 10 such rows has υ = 5."""
    spacings = np.array([1.0, 3.0])
    targets = Targets(np.arange(2), np.ones(2), self_weights=np.ones(2), self_distances=np.zeros(2), sample_rows=2)
    distances = DistanceExtremes(farthest_own=spacings, nearest_own=spacings, nearest_other=spacings)
    extremes = extremes_of(targets, np.zeros(2, np.int32), np.array([10.0]), distances)
    assert extremes.unevenness == pytest.approx([5])

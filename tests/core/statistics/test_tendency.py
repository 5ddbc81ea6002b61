import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from rowkin.statistics.tendency import ivat


def test_ivat_is_the_minimax_path_distance():
    matrix = squareform(pdist(np.random.default_rng(0).random((30, 2))))
    image, order = ivat(matrix)
    for via in range(30):
        matrix = np.minimum(matrix, np.maximum.outer(matrix[:, via], matrix[via]))
    assert image == pytest.approx(matrix[np.ix_(order, order)])

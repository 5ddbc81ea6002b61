import numpy as np
import pytest

from rowkin.distances.neighbours import nearest
from rowkin.distances.space import Metric
from tests.core.plain_indices import gower
from tests.support import random_table, read


@pytest.mark.parametrize("count", [1, 7, 500])
def test_nearest_neighbours_are_exact(count):
    frame, _ = random_table(1, 200)
    space = Metric("gower").space(read(frame).whole)
    assert nearest(space, space, count)[1] == pytest.approx(np.sort(gower(frame), axis=1)[:, :count], abs=1e-9)

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from rowkin.pipeline import run
from rowkin.specs.jobs import Sweep
from tests.support import random_table, values


def test_consensus_is_the_mean_ari_between_algorithms():
    outcome = run(
        random_table(8)[0],
        Sweep(algorithms=[{"name": n} for n in ("kmeans", "kmodes", "hierarchical")], k={"min": 4, "max": 4}),
    )
    a, b, c = (clustering.labels for clustering in outcome.clusterings)
    plain = np.mean([adjusted_rand_score(*pair) for pair in [(a, b), (a, c), (b, c)]])
    assert values(outcome.clusterings[0])["consensus"] == pytest.approx(plain)

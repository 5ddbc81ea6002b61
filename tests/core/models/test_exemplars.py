"""The vote against scikit-learn's nearest neighbours."""

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from tests.support import assigned, cluster


def test_the_five_nearest_rows_vote_by_inverse_squared_distance():
    random = np.random.default_rng(0)
    rows = random.random((80, 3))
    new_rows = random.random((500, 3))
    found = cluster(rows, "hierarchical", 12, features={"scale": "none"})
    peer = KNeighborsClassifier(5, weights=lambda distances: distances**-2).fit(rows, found.labels)
    assert assigned(found, new_rows) == peer.predict(new_rows).tolist()

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from tests.support import cluster


def test_clustmd_models_ordinals_with_fewer_parameters_than_levels():
    random = np.random.default_rng(0)
    truth = random.integers(2, size=600)
    frame = pd.DataFrame(
        np.digitize(random.normal(1.6 * truth[:, None], 1, (600, 5)), [-1, 0, 0.7, 1.4, 2.5])
    ).add_prefix("q")
    latent, free = (
        cluster(frame, name, 2, indices=["bic"], features={"kinds": dict.fromkeys(frame, kind)})
        for name, kind in (("clustmd", "ordinal"), ("mixture", "categorical"))
    )
    assert adjusted_rand_score(truth, latent.labels) > 0.75
    assert latent.candidate.scores["bic"].value < free.candidate.scores["bic"].value

"""The algorithms that need the optional extra."""

import pytest
from sklearn.metrics import adjusted_rand_score

from rowkin.errors import InvalidInput
from tests.support import assigned, cluster, separate_blobs


@pytest.mark.filterwarnings("ignore::ImportWarning")
@pytest.mark.parametrize(
    "algorithm",
    [{"name": "pretopomd", "reduce": "umap"}, {"name": "kmeans", "reduce": "pacmap"}, {"name": "denseclus"}],
    ids=str,
)
def test_embeddings_recover_clusters_and_place_new_rows(algorithm):
    frame, truth = separate_blobs(gaps=0.02)
    found = cluster(frame[:240], algorithm, 3)
    assert adjusted_rand_score(truth, [*found.labels, *assigned(found, frame[240:])]) > 0.9


def test_without_the_extra_the_refusal_gives_the_command(monkeypatch):
    monkeypatch.setattr("rowkin.specs.algorithm.find_spec", lambda _: None)
    with pytest.raises(InvalidInput, match=r'pip install "\.\[embeddings\]"'):
        cluster(separate_blobs()[0], {"name": "kmeans", "reduce": "umap"}, 3)

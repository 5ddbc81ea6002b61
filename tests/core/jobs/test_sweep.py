import pytest
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.metrics import silhouette_score

from rowkin.jobs.generate import catbird, catbird_sizes
from rowkin.pipeline import run
from rowkin.specs.jobs import Sweep


@pytest.mark.parametrize(
    ("seed", "planted", "best"), [(0, 3, 2), (1, 4, 4), (2, 5, 5), (3, 3, 3), (4, 4, 4), (5, 5, 5)]
)
def test_the_silhouette_chooses_the_k_that_scikit_learns_does(seed, planted, best):
    """These are the tables of the service's study. On the first, the best k is not the planted one."""
    table = catbird(catbird_sizes(planted, balanced=True, rows=600), lam=0.9, seed=seed).drop_columns("truth")
    rows = table.to_pandas().astype(int).to_numpy()

    def best_k(peer):
        partitions = {k: peer.set_params(n_clusters=k).fit_predict(rows) for k in range(2, 8)}
        return max(partitions, key=lambda k: silhouette_score(rows, partitions[k], metric="hamming"))

    assert best_k(KMeans(n_init=10, random_state=0)) == best
    assert best_k(AgglomerativeClustering(linkage="ward")) == best
    spec = Sweep(algorithms=[{"name": "kmeans"}, {"name": "hierarchical"}], k={"max": 7}, indices=["silhouette"])
    assert [choice.k for choice in run(table, spec).result.choices] == [best, best]

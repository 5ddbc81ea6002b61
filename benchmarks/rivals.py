"""Operations that have no target of their own, beside their fastest peers, on a numeric table of 16 columns."""

import io
import tempfile
from functools import partial
from pathlib import Path

import faiss
import fastcluster
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from scipy.cluster.hierarchy import fcluster
from skfuzzy import cmeans
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import scale

from benchmarks.awkward import GROUPS, awkward
from benchmarks.formats import READERS, saved
from benchmarks.harness import quick_seconds
from rowkin.estimator import Clusterer, agreement, score

QUADRATIC_ROWS = 30_000
INTERNAL = {
    "silhouette": metrics.silhouette_score,
    "calinski_harabasz": metrics.calinski_harabasz_score,
    "davies_bouldin": metrics.davies_bouldin_score,
}
EXTERNAL = {
    "ari": metrics.adjusted_rand_score,
    "nmi": metrics.normalized_mutual_info_score,
    "ami": metrics.adjusted_mutual_info_score,
}


def with_faiss(points):
    single = np.ascontiguousarray(points, np.float32)
    (model := faiss.Kmeans(points.shape[1], GROUPS, nredo=10, min_points_per_centroid=1)).train(single)
    return model.index.search(single, 1)[1]


def fits(table):
    """Each peer standardises the numbers, as rowkin does, and takes as many starts."""
    points = table.to_pandas().to_numpy()

    def ours(name, **parameters):
        return lambda: Clusterer(name, GROUPS, parameters).fit(table)

    def mixture(kind):
        return lambda: GaussianMixture(GROUPS, covariance_type=kind, n_init=4, random_state=0).fit_predict(
            scale(points)
        )

    yield "kmeans", "scikit-learn", ours("kmeans"), lambda: KMeans(GROUPS, n_init=10, random_state=0).fit(scale(points))
    yield "kmeans", "faiss", ours("kmeans"), lambda: with_faiss(scale(points))
    yield "mixture", "scikit-learn", ours("mixture"), mixture("diag")
    yield "mixture, full covariance", "scikit-learn", ours("mixture", covariance="full"), mixture("full")
    fuzzy = partial(cmeans, c=GROUPS, m=1.5, error=1e-3, maxiter=300, seed=0)
    yield "fuzzy_cmeans", "scikit-fuzzy", ours("fuzzy_cmeans", m=1.5), lambda: fuzzy(scale(points).T)
    if len(table) <= QUADRATIC_ROWS:
        tree = ours("hierarchical", sample_rows=len(table))
        yield (
            "Ward, all rows",
            "fastcluster",
            tree,
            lambda: fcluster(fastcluster.linkage(scale(points), "ward"), GROUPS, "maxclust"),
        )


def indices(table, truth):
    points, labels = table.to_pandas().to_numpy(), np.where(np.arange(len(truth)) % 9, truth, 0)
    for name, peer in INTERNAL.items():
        if name != "silhouette" or len(table) <= QUADRATIC_ROWS:
            yield (
                name,
                "scikit-learn",
                partial(score, name, table, labels),
                lambda peer=peer: peer(scale(points), labels),
            )
    for name, peer in EXTERNAL.items():
        yield name, "scikit-learn", partial(agreement, labels, truth, name), partial(peer, truth, labels)


def files(stack, table, folder):
    """Here the peer is the library that rowkin itself calls, with no HTTP, checks or profile."""
    for form, path in saved(table, folder).items():
        peer = partial(lambda form, path: pq.write_table(READERS[form](path), folder / "peer.parquet"), form, path)
        yield f"upload of {form}", "read, write Parquet", partial(stack.client.upload, path), peer
    job = stack.client.run(stack.client.upload(table), "cluster", algorithm={"name": "kmeans"}, k=GROUPS, indices=[])
    labels, path = stack.client.labels(job), f"/v1/clusterings/{job['result']['candidates'][0]['clustering_id']}/labels"
    download = partial(stack.client.call, "GET", path)
    yield "download of csv", "pyarrow", download, lambda: pyarrow.csv.write_csv(labels, io.BytesIO())


def ratios(stack, rows, seed):
    """For each operation and peer, the peer's time over rowkin's."""
    table = awkward(rows, seed, numbers=16)
    truth, table = table["truth"].to_numpy(), pa.table(table.drop_columns("truth"))
    with tempfile.TemporaryDirectory() as folder:
        for group in (fits(table), indices(table, truth), files(stack, table, Path(folder))):
            for name, peer, ours, theirs in group:
                yield (name, peer), quick_seconds(theirs), quick_seconds(ours)

"""The algorithms that need the optional extra."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from rowkin.algorithms.embeddings import embed, joint_umap
from rowkin.errors import InvalidInput
from rowkin.features.batch import Features
from rowkin.features.famd import Famd
from rowkin.models.embedding import Embedding
from tests.support import assigned, cluster, read, separate_blobs


@pytest.mark.slow  # umap-learn and pacmap compile for two minutes.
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


def umap_of(points, metric):
    from umap import UMAP

    return UMAP(n_neighbors=30, n_components=3, metric=metric, min_dist=0, random_state=7, n_jobs=1).fit(points)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::ImportWarning", "ignore::UserWarning", "ignore::FutureWarning")
def test_embeddings_are_those_of_their_libraries():
    from pacmap import PaCMAP

    frame, _ = separate_blobs(rows=60)
    table = read(frame)
    features = table.whole
    famd = Famd.fit(table, 20).coordinates(features)
    pacmap = PaCMAP(n_components=3, n_neighbors=10, random_state=7).fit_transform(famd)
    assert embed("pacmap", table, features, 3, seed=7) == pytest.approx(pacmap)
    assert embed("umap", table, features, 3, seed=7) == pytest.approx(umap_of(famd, "euclidean").embedding_)

    one_hot = pd.get_dummies(frame.select_dtypes(exclude="number")).to_numpy(float)
    intersection = umap_of(features.scaled, "euclidean") * umap_of(one_hot, "dice")
    assert joint_umap(features, 3, seed=7) == pytest.approx(intersection.embedding_)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::ImportWarning")
def test_denseclus_embeds_in_as_many_dimensions_as_asked():
    frame, _ = separate_blobs(rows=90)
    view = cluster(frame, {"name": "denseclus", "components": 3}).predictor.model.view
    assert view.coordinates.values.shape == (90, 3)


def test_a_new_row_takes_the_coordinates_of_the_nearest_embedded_row():
    rows, coordinates = np.random.default_rng(0).normal(size=(2, 60, 3))
    features = Features.of_numbers(rows, np.ones(60))
    view = Embedding.of(features.take(np.arange(40)), coordinates[:40])
    nearest = cdist(rows, rows[:40]).argmin(axis=1)
    assert view.apply(features).values == pytest.approx(coordinates[nearest])

"""UMAP and PaCMAP, from the optional extra."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from rowkin.errors import InvalidInput
from rowkin.features.batch import Features
from rowkin.features.famd import Famd
from rowkin.features.table import Table
from rowkin.kernels.arrays import Floats

MOST_ROWS = 10_000
FEWEST_ROWS = 20


def embed(method: str, table: Table, features: Features, components: int, seed: int) -> Floats:
    """Both methods start from the FAMD coordinates, which put numbers and categories on one footing."""
    start = Famd.fit(table, min(100, len(table.encoder.numbers) + table.encoder.item_count)).coordinates(features)
    with _quietly(features):
        if method == "umap":
            return _umap(start, "euclidean", components, seed).embedding_
        from pacmap import PaCMAP

        padded = np.pad(start, ((0, 0), (0, max(0, components - start.shape[1]))))
        return PaCMAP(components, n_neighbors=min(10, len(start) // 4), random_state=seed).fit_transform(padded)


def joint_umap(features: Features, components: int, seed: int) -> Floats:
    """The intersection of the numbers' Euclidean graph and the categories' Dice graph."""
    encoder = features.encoder
    with _quietly(features):
        blocks = [_umap(features.scaled, "euclidean", components, seed)] if encoder.numbers else []
        if encoder.categories:
            one_hot = features.items.matrix(encoder.item_count)
            blocks.append(_umap(one_hot.toarray() if encoder.item_count < 2000 else one_hot, "dice", components, seed))
        return np.nan_to_num((blocks[0] * blocks[1] if len(blocks) > 1 else blocks[0]).embedding_)


def _umap(points: Any, metric: str, components: int, seed: int) -> Any:
    from umap import UMAP

    neighbours = min(30, points.shape[0] - 1)
    return UMAP(neighbours, components, metric, min_dist=0, random_state=seed, n_jobs=1).fit(points)


@contextmanager
def _quietly(features: Features) -> Iterator[None]:
    if len(features) < FEWEST_ROWS:
        raise InvalidInput(f"UMAP and PaCMAP need at least {FEWEST_ROWS} distinct rows.")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield

"""UMAP and PaCMAP, from the optional extra."""

import warnings
from typing import Any

import numpy as np

from rowkin.errors import InvalidInput
from rowkin.features.batch import Features
from rowkin.features.famd import Famd
from rowkin.features.table import Table
from rowkin.kernels.arrays import Floats

MOST_ROWS = 10_000
FEWEST_ROWS = 20
MOST_FAMD_COMPONENTS = 100
UMAP_NEIGHBOURS = 30
PACMAP_NEIGHBOURS = 10
SPARSE_FROM_ITEMS = 2000
"""With this many items or more, UMAP is given the one-hot block as a sparse matrix."""


def embed(method: str, table: Table, features: Features, components: int, seed: int) -> Floats:
    """(rows, components): the "umap" or "pacmap" coordinates of `features`, which are rows of `table`.

    Both methods start from the FAMD coordinates, which put numbers and categories on one footing.
    """
    width = len(table.encoder.numbers) + table.encoder.item_count
    points = Famd.fit(table, min(MOST_FAMD_COMPONENTS, width)).coordinates(features)
    _check_enough_rows(features)
    with warnings.catch_warnings(action="ignore"):
        if method == "umap":
            return _umap(points, "euclidean", components, seed).embedding_
        return _pacmap(points, components, seed)


def joint_umap(features: Features, components: int, seed: int) -> Floats:
    """(rows, components): UMAP of the intersection of the numbers' Euclidean graph and the categories' Dice graph."""
    _check_enough_rows(features)
    encoder = features.encoder
    with warnings.catch_warnings(action="ignore"):
        if not encoder.categories:
            fitted = _umap(features.scaled, "euclidean", components, seed)
        elif not encoder.numbers:
            fitted = _umap(_one_hot(features), "dice", components, seed)
        else:
            of_numbers = _umap(features.scaled, "euclidean", components, seed)
            of_categories = _umap(_one_hot(features), "dice", components, seed)
            fitted = of_numbers * of_categories  # umap-learn's operator for the intersection.
        return np.nan_to_num(fitted.embedding_)


def _check_enough_rows(features: Features) -> None:
    if len(features) < FEWEST_ROWS:
        raise InvalidInput(f"UMAP and PaCMAP need at least {FEWEST_ROWS} distinct rows.")


def _one_hot(features: Features) -> Any:
    items = features.encoder.item_count
    matrix = features.items.matrix(items)
    return matrix if items >= SPARSE_FROM_ITEMS else matrix.toarray()


def _umap(points: Any, metric: str, components: int, seed: int) -> Any:
    from umap import UMAP

    neighbours = min(UMAP_NEIGHBOURS, points.shape[0] - 1)
    return UMAP(neighbours, components, metric, min_dist=0, random_state=seed, n_jobs=1).fit(points)


def _pacmap(points: Floats, components: int, seed: int) -> Floats:
    from pacmap import PaCMAP

    missing_columns = max(0, components - points.shape[1])
    padded = np.pad(points, ((0, 0), (0, missing_columns)))
    neighbours = min(PACMAP_NEIGHBOURS, len(points) // 4)
    return PaCMAP(components, n_neighbors=neighbours, random_state=seed).fit_transform(padded)

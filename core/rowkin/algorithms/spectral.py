"""Normalised spectral clustering (Shi and Malik 2000) of the graph of nearest neighbours."""

from functools import cache

import numpy as np
from scipy import sparse

from rowkin.algorithms.base import Context, Fits, NoFit, by_vote
from rowkin.algorithms.coreset import shared_coreset
from rowkin.algorithms.eigenvectors import leading_eigenvectors
from rowkin.distances.components import components
from rowkin.distances.neighbour_graph import NeighbourGraph, neighbour_graph
from rowkin.distances.spanning_tree import spanning_tree
from rowkin.kernels.arrays import LABEL, Floats, Ints
from rowkin.kernels.compilation import kernel
from rowkin.models.exemplars import Exemplars
from rowkin.specs.algorithms import Spectral

FEWEST_EIGENVECTORS = 16
LEAST_AFFINITY = 1e-3
"""No edge is weaker, so that a remote row still follows its neighbours, and is not lost in rounding."""
LEAST_SHARE = 1e-100
"""Of the heaviest row's weight. The product of two much smaller shares would be 0, and leave a row with no edge."""


def fit(spec: Spectral, context: Context, ks: list[int]) -> Fits:
    sample = shared_coreset(context.sample, spec.sample_rows)
    context.note_sampling(spec.name, sample)
    features = sample.features
    rows = len(sample)
    graph = neighbour_graph(features, context.metric, spec.neighbours)
    component_of_row = components(rows, graph.pairs())
    component_count = int(component_of_row.max()) + 1

    @cache
    def eigenvectors(count: int) -> Floats:
        return leading_eigenvectors(normalised(affinities(graph, features.weights)), count)

    def labels(k: int) -> Ints:
        if k > component_count:
            return cluster_qr(eigenvectors(_eigenvector_count(k))[:k])
        if k == component_count:
            return component_of_row
        # Any grouping of whole components cuts no edge, so the eigenvectors cannot choose. The nearest are joined.
        bridges = component_of_row[spanning_tree(features, context.metric).pairs]
        return components(component_count, bridges, fewest=k)[component_of_row]

    exemplars = Exemplars(features, context.metric)
    for k in ks:
        if k > rows:
            yield NoFit(k, f"The graph has only {rows} rows.")
        else:
            yield by_vote(k, sample, exemplars, labels(k), details={"graph_components": component_count})


def _eigenvector_count(k: int) -> int:
    """The next power of 2. It depends on k alone, so a fit is the same to the last bit whichever others are made."""
    return max(FEWEST_EIGENVECTORS, 1 << (k - 1).bit_length())


def affinities(graph: NeighbourGraph, weights: Floats) -> sparse.csr_array:
    """The symmetric (rows, rows) weights of the edges. An edge counts twice if each end is a neighbour of the other.

    Rows i and j at distance d have the affinity exp(−d² / σᵢσⱼ) of Zelnik-Manor and Perona (2004), times their (rows,)
    `weights`. Here σ is a row's mean distance to its neighbours.
    """
    rows, count = graph.neighbours.shape
    scales = np.maximum(graph.distances.mean(axis=1), np.finfo(float).tiny)
    with np.errstate(over="ignore"):
        exponents = (graph.distances / scales[:, None]) * (graph.distances / scales[graph.neighbours])
    shares = np.maximum(weights / weights.max(), LEAST_SHARE)
    edges = np.maximum(np.exp(-exponents), LEAST_AFFINITY) * shares[:, None] * shares[graph.neighbours]
    starts = np.arange(rows + 1, dtype=np.int32) * count
    directed = sparse.csr_array((edges.ravel(), graph.neighbours.flatten(), starts), shape=(rows, rows))
    return directed + directed.T


def normalised(affinity: sparse.csr_array) -> sparse.csr_array:
    """D^−½ · A · D^−½, where D holds the sums of A's rows. It is the identity minus the normalised Laplacian."""
    scales = 1 / np.sqrt(affinity.sum(axis=1))
    entries = affinity.data * np.repeat(scales, np.diff(affinity.indptr)) * scales[affinity.indices]
    return sparse.csr_array((entries, affinity.indices, affinity.indptr), shape=affinity.shape)


def cluster_qr(vectors: Floats) -> Ints:
    """(rows,) labels from (k, rows) eigenvectors, with no random start (Damle, Minden and Ying 2019).

    Pivoted QR picks k rows that are as nearly orthogonal as can be. The eigenvectors are rotated to put those rows
    closest to the axes, and each row joins the axis along which it lies farthest.
    """
    pivots = _pivots(vectors)
    left, _, right = np.linalg.svd(vectors[:, pivots])
    labels = np.abs(vectors.T @ (left @ right)).argmax(axis=1).astype(LABEL)
    labels[pivots] = np.arange(len(pivots))  # So that no cluster is empty.
    return labels


@kernel
def _pivots(vectors: Floats) -> Ints:
    """(k,): the columns that pivoted QR picks. Each is the farthest from the span of those before it."""
    k, rows = vectors.shape
    pivots = np.empty(k, np.int64)
    basis = np.zeros((k, k))
    squared_residuals = np.zeros(rows)
    for axis in range(k):
        for row in range(rows):
            squared_residuals[row] += vectors[axis, row] ** 2
    for found in range(k):
        pivots[found] = squared_residuals.argmax()
        column = vectors[:, pivots[found]].copy()
        residual = column - (basis @ column) @ basis
        basis[found] = residual / np.sqrt(residual @ residual)
        projections = basis[found] @ vectors
        for row in range(rows):
            squared_residuals[row] -= projections[row] ** 2
    return pivots

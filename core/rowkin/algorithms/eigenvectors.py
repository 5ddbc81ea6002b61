"""The leading eigenvectors of a graph, by Chebyshev-filtered subspace iteration (Zhou and Saad 2007).

A block of vectors is multiplied by a polynomial of the matrix that is small over the unwanted eigenvalues and grows
fast above them. The Rayleigh–Ritz step then finds the best eigenvectors within the block. Unlike Lanczos's method, this
needs no care for the repeated eigenvalues of a disconnected graph, and the block fills the processor's lanes.
"""

import math

import numpy as np
from scipy import linalg, sparse

from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel, step
from rowkin.kernels.lanes import NARROW, filled, narrow, padded, store

STRIP = 4 * NARROW
"""The vectors that are multiplied at once."""
GROWTH = 1e5
"""How much a round magnifies the eigenvalue 1. Much more would leave the block's vectors parallel to rounding."""
TOLERANCE = 1e-3
"""Of the sine of the angle between a wanted eigenvector and the block."""
ROUNDING = 1e-10
MAX_DEGREE = 500
MAX_ROUNDS = 30


def leading_eigenvectors(matrix: sparse.csr_array, count: int) -> Floats:
    """(count, rows): orthonormal eigenvectors for the largest eigenvalues, from the largest down.

    `matrix` is (rows, rows) and symmetric, and its eigenvalues lie between −1 and 1.
    """
    rows = matrix.shape[0]
    width = padded(2 * count, STRIP)  # The spare vectors set the unwanted eigenvalues apart from the wanted.
    if rows <= 2 * width:
        _, vectors = np.linalg.eigh(matrix.toarray())
        return np.ascontiguousarray(vectors.T[::-1][:count])

    block: Floats = np.random.default_rng(0).random((rows, width)) - 0.5
    cutoff = 0.0
    for _ in range(MAX_ROUNDS):
        values, block, residuals = _rayleigh_ritz(matrix, _filtered(matrix, block, cutoff), count)
        cutoff = values[-1]
        if (residuals <= TOLERANCE * (values[:count] - cutoff) + ROUNDING).all():
            break
    return np.ascontiguousarray(block.T[:count])


def _filtered(matrix: sparse.csr_array, block: Floats, cutoff: float) -> Floats:
    """The block, with the eigenvalues above `cutoff` magnified against those from −1 to there. It is overwritten."""
    centre = (cutoff - 1) / 2
    radius = (cutoff + 1) / 2
    growth_per_degree = math.acosh(max(1 + ROUNDING, (1 - centre) / radius))
    degree = min(math.ceil(math.acosh(GROWTH) / growth_per_degree), MAX_DEGREE)
    return _chebyshev(matrix.indptr, matrix.indices, matrix.data, block, centre, radius, degree)


def _rayleigh_ritz(matrix: sparse.csr_array, block: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    """The block's (width,) Ritz values, falling, its (rows, width) Ritz vectors, and the first `count` residuals."""
    # The polynomial of degree 1 is the matrix itself.
    product = _chebyshev(matrix.indptr, matrix.indices, matrix.data, block, 0.0, 1.0, 1)
    negated_values, rotation = linalg.eigh(-(block.T @ product), block.T @ block, check_finite=False)
    values = -negated_values
    vectors = block @ rotation
    errors = product @ rotation[:, :count] - vectors[:, :count] * values[:count]
    return values, vectors, np.sqrt(np.einsum("ij,ij->j", errors, errors))


@kernel
def _chebyshev(
    starts: Ints, columns: Ints, entries: Floats, block: Floats, centre: float, radius: float, degree: int
) -> Floats:
    """T((matrix − centre) / radius) · block, by T₀ = 1, T₁(x) = x and Tₙ₊₁(x) = 2x·Tₙ(x) − Tₙ₋₁(x).

    Past degree 1, the block is overwritten.
    """
    current = block
    previous = np.zeros_like(block)
    for reached in range(degree):
        scale = (2 if reached else 1) / radius
        for strip in range(0, block.shape[1], STRIP):
            for row in range(len(block)):
                sums = _row_product(starts, columns, entries, row, current, strip)
                for part in range(len(sums)):
                    place = (row, strip + part * NARROW)
                    shifted = sums[part] - narrow(current, place) * centre
                    store(previous, place, shifted * scale - narrow(previous, place))
        current, previous = previous, current
    return current


@step
def _row_product(starts: Ints, columns: Ints, entries: Floats, row: int, block: Floats, strip: int) -> tuple:
    """One row of the matrix times one strip of the block, as four sets of lanes."""
    a = b = c = d = filled(narrow(block, (0, 0)), 0)
    for place in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
        column = np.uint64(columns[place])
        entry = entries[place]
        a += narrow(block, (column, strip)) * entry
        b += narrow(block, (column, strip + NARROW)) * entry
        c += narrow(block, (column, strip + 2 * NARROW)) * entry
        d += narrow(block, (column, strip + 3 * NARROW)) * entry
    return a, b, c, d

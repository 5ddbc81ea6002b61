"""A `generate` job: tables with known clusters, as the source papers make them. The class is the column `truth`."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
from scipy.spatial.distance import pdist
from scipy.special import ndtr

from rowkin.errors import InvalidInput
from rowkin.kernels.arrays import Floats, Ints
from rowkin.specs.jobs import Generate

BIG_BLOBS_BATCH_CELLS = 2_000_000


def generate(spec: Generate) -> Iterable[pa.RecordBatch]:
    """The spec's table, in batches."""
    numbers, categories = spec.shape
    deviation = {} if spec.deviation is None else {"deviation": spec.deviation}
    match spec.generator:
        case "big_blobs":
            return big_blobs(spec.rows, spec.k, numbers, **deviation, seed=spec.seed)
        case "mixed_blobs":
            table = mixed_blobs(spec.rows, spec.k, numbers, categories, spec.levels, **deviation, seed=spec.seed)
        case "catbird":
            sizes = catbird_sizes(spec.k, spec.balanced, spec.rows)
            relevant = spec.relevant or max(1, 2 * categories // 3)
            table = catbird(sizes, categories, relevant, spec.lam, spec.eps, spec.seed)
        case "baskets":
            table = baskets(spec.rows, spec.k, spec.items, noise=spec.eps, seed=spec.seed)
    return table.to_batches()


def catbird_sizes(k: int, balanced: bool, rows: int = 5000) -> list[int]:
    """Cluster j takes 1/(j + 1) of the rows that are left. Balanced clusters share that total equally."""
    sizes: list[int] = []
    for divisor in range(2, k + 2):
        sizes.append((rows - sum(sizes)) // divisor)
    return [sum(sizes) // k] * k if balanced else sizes


def catbird(
    sizes: Sequence[int], columns: int = 30, relevant: int = 20, lam: float = 0.8, eps: float = 0.1, seed: int = 0
) -> pa.Table:
    """Binary columns. Each cluster has its own relevant ones, correlated and mostly 1; the rest are 1 at rate `eps`."""
    random = np.random.RandomState(seed)  # The legacy stream, drawn in the authors' order, gives their tables.
    clusters = []
    for size in sizes:
        mixing = random.normal(size=(relevant, relevant))
        chosen = random.choice(columns, relevant, replace=False)
        latent = np.empty((size, relevant))
        cells = np.empty((size, columns), np.uint8)
        for row in range(size):
            latent[row] = random.normal(size=relevant)
            cells[row] = random.binomial(1, eps, columns)
        cells[:, chosen] = ndtr(latent @ mixing / np.sqrt(relevant)) < lam
        clusters.append(cells)
    table = {f"x{j}": _category(column, ["0", "1"]) for j, column in enumerate(np.vstack(clusters).T)}
    truth = np.repeat(np.arange(len(sizes)), sizes)
    return pa.table(table | {"truth": truth})


def mixed_blobs(
    rows: int = 500,
    k: int = 3,
    numbers: int = 5,
    categories: int = 5,
    levels: int = 3,
    deviation: float = 0.1,
    seed: int = 0,
) -> pa.Table:
    """Gaussian clusters whose centres are 1 apart on average, with some columns cut at quantiles into categories."""
    random = np.random.default_rng(seed)
    centres = random.uniform(-1, 1, (k, numbers + categories))
    if k > 1:
        centres /= pdist(centres).mean()
    truth = random.permutation(np.arange(rows) % k)
    values = centres[truth].T + deviation * random.standard_normal((numbers + categories, rows))
    table = {f"x{j}": column for j, column in enumerate(values[:numbers])}
    names = [f"q{level + 1}" for level in range(levels)]
    for j, column in enumerate(values[numbers:]):
        cuts = np.quantile(column, np.arange(1, levels) / levels)
        table[f"c{j}"] = _category(np.searchsorted(cuts, column), names)
    return pa.table(table | {"truth": truth})


def big_blobs(rows: int, k: int, columns: int = 20, deviation: float = 0.05, seed: int = 0) -> Iterator[pa.RecordBatch]:
    """Gaussian clusters on distinct corners of a cube from 0.25 to 0.75, one batch at a time."""
    if k > 2**columns:
        raise InvalidInput(f"{columns} columns have only {2**columns} corners. Lower k or add columns.")
    random = np.random.default_rng(seed)
    centres = _distinct_corners(k, columns, random)
    batch_rows = max(1, BIG_BLOBS_BATCH_CELLS // columns)
    for start in range(0, rows, batch_rows):
        stop = min(rows, start + batch_rows)
        truth = random.permutation(np.arange(start, stop) % k)
        values = centres.T[:, truth] + deviation * random.standard_normal((columns, len(truth)))
        yield pa.record_batch({f"x{j}": column for j, column in enumerate(values)} | {"truth": truth})


def baskets(rows: int, k: int = 5, items: int = 1000, length: int = 12, noise: float = 0.2, seed: int = 0) -> pa.Table:
    """Each cluster buys from a range of its own by Zipf's law, and a share `noise` from all items."""
    random = np.random.default_rng(seed)
    truth = random.integers(k, size=rows)
    lengths = 1 + random.poisson(length - 1, rows)
    buyers = np.repeat(truth, lengths)
    own_items = max(1, items // k)
    popularity = 1 / np.arange(1, own_items + 1)
    usual = buyers * own_items + random.choice(own_items, len(buyers), p=popularity / popularity.sum())
    is_stray = random.random(len(usual)) < noise
    bought = np.where(is_stray, random.integers(items, size=len(usual)), usual)
    starts = np.append(0, np.cumsum(lengths))
    return pa.table({"items": pa.ListArray.from_arrays(starts, pa.array(bought).cast(pa.string())), "truth": truth})


def _distinct_corners(count: int, columns: int, random: np.random.Generator) -> Floats:
    corners: dict[bytes, Ints] = {}
    while len(corners) < count:
        corner = random.choice([0.25, 0.75], columns)
        corners[corner.tobytes()] = corner
    return np.array(list(corners.values()))


def _category(codes: Ints, levels: list[str]) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(codes.astype(np.int32), levels)

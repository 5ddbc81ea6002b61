"""Tables with known clusters, as the three source papers generate them. The class is the column `truth`."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
from scipy.spatial.distance import pdist
from scipy.special import ndtr

from rowkin.errors import InvalidInput
from rowkin.specs.jobs import Generate


def generate(spec: Generate) -> Iterable[pa.RecordBatch]:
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
    blocks = []
    for size in sizes:
        mixing = random.normal(size=(relevant, relevant))
        chosen = random.choice(columns, relevant, replace=False)
        latent, block = np.empty((size, relevant)), np.empty((size, columns), np.uint8)
        for row in range(size):
            latent[row] = random.normal(size=relevant)
            block[row] = random.binomial(1, eps, columns)
        block[:, chosen] = ndtr(latent @ mixing / np.sqrt(relevant)) < lam
        blocks.append(block)
    cells = {f"x{j}": _category(column, ["0", "1"]) for j, column in enumerate(np.vstack(blocks).T)}
    return pa.table(cells | {"truth": np.repeat(np.arange(len(sizes)), sizes)})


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
    centres /= pdist(centres).mean() if k > 1 else 1
    truth = random.permutation(np.arange(rows) % k)
    values = centres[truth].T + deviation * random.standard_normal((numbers + categories, rows))
    cells = {f"x{j}": column for j, column in enumerate(values[:numbers])}
    for j, column in enumerate(values[numbers:]):
        codes = np.searchsorted(np.quantile(column, np.arange(1, levels) / levels), column)
        cells[f"c{j}"] = _category(codes, [f"q{level + 1}" for level in range(levels)])
    return pa.table(cells | {"truth": truth})


def big_blobs(rows: int, k: int, columns: int = 20, deviation: float = 0.05, seed: int = 0) -> Iterator[pa.RecordBatch]:
    """Gaussian clusters on distinct corners of a cube from 0.25 to 0.75, in chunks."""
    if k > 2**columns:
        raise InvalidInput(f"{columns} columns have only {2**columns} corners. Lower k or add columns.")
    random = np.random.default_rng(seed)
    corners: dict[bytes, np.ndarray] = {}
    while len(corners) < k:
        corner = random.choice([0.25, 0.75], columns)
        corners[corner.tobytes()] = corner
    centres, chunk = np.array(list(corners.values())), max(1, 2_000_000 // columns)
    for start in range(0, rows, chunk):
        truth = random.permutation(np.arange(start, min(rows, start + chunk)) % k)
        values = centres.T[:, truth] + deviation * random.standard_normal((columns, len(truth)))
        yield pa.record_batch({f"x{j}": column for j, column in enumerate(values)} | {"truth": truth})


def baskets(rows: int, k: int = 5, items: int = 1000, length: int = 12, noise: float = 0.2, seed: int = 0) -> pa.Table:
    """Each cluster buys from a range of its own by Zipf's law, and a share `noise` from all items."""
    random = np.random.default_rng(seed)
    truth, starts = random.integers(k, size=rows), np.append(0, np.cumsum(1 + random.poisson(length - 1, rows)))
    owners, own = np.repeat(truth, np.diff(starts)), max(1, items // k)
    popularity = 1 / np.arange(1, own + 1)
    drawn = owners * own + random.choice(own, len(owners), p=popularity / popularity.sum())
    drawn = np.where(random.random(len(drawn)) < noise, random.integers(items, size=len(drawn)), drawn)
    return pa.table({"items": pa.ListArray.from_arrays(starts, pa.array(drawn).cast(pa.string())), "truth": truth})


def _category(codes: np.ndarray, levels: list[str]) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(codes.astype(np.int32), levels)

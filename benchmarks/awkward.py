"""Tables unlike the papers' generators: groups of unequal size, correlated and skewed numbers, Zipf categories."""

import numpy as np
import pyarrow as pa

SHAPES = {
    "numeric": {"numbers": 16},
    "categorical": {"categories": 16},
    "mixed": {"numbers": 8, "categories": 8},
    "10% gaps": {"numbers": 8, "categories": 8, "gaps": 0.1},
    "5,000 levels": {"numbers": 8, "categories": 8, "long": 2},
    "duplicates": {"numbers": 8, "categories": 8, "distinct": 200},
    "1,000 columns": {"numbers": 500, "categories": 500},
    "k = 100": {"numbers": 8, "categories": 8, "k": 100},
}
GROUPS = 6


def awkward(rows, seed, numbers=0, categories=0, gaps=0.0, long=0, distinct=None, k=GROUPS):
    """The first `long` categories have 5,000 levels. The class is the column `truth`."""
    random, made = np.random.default_rng(seed), distinct or rows
    truth = random.choice(k, made, p=random.dirichlet(np.full(k, 6)))
    common, columns = random.standard_normal(made), {}
    for j in range(numbers):
        values = 1.6 * random.standard_normal(k)[truth] + 0.5 * common + random.standard_normal(made)
        columns[f"x{j}"] = np.exp(values / 2).round(3) if j % 4 == 3 else (100 + 15 * values).round(2)
    for j in range(categories):
        levels = 5000 if j < long else 2 + j % 7
        zipf = 1 / np.arange(1, levels + 1) ** (0.7 if j < long else 2.2)
        ranks = random.choice(levels, made, p=zipf / zipf.sum())
        codes = random.permuted(np.tile(np.arange(levels, dtype=np.int32), (k, 1)), axis=1)[truth, ranks]
        columns[f"c{j}"] = pa.DictionaryArray.from_arrays(codes, [f"level {level}" for level in range(levels)])
    if gaps:
        rows_or_gaps = (pa.array(np.arange(made), mask=random.random(made) < gaps) for _ in columns)
        columns = {name: pa.array(cells).take(next(rows_or_gaps)) for name, cells in columns.items()}
    table = pa.table(columns | {"truth": truth})
    return table.take(random.integers(made, size=rows)) if distinct else table

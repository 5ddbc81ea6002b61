"""Each partition's clusters as latent classes: what they say of the categories, and how far apart they lie in them.

Any cloud can be cut cleanly along one category, so most measures leave out the one that says most.
"""

from typing import NamedTuple

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.encoder import Encoder
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel
from rowkin.selection.measures.stack import Measures, Stack


class LatentClasses(NamedTuple):
    encoder: Encoder
    counts: Floats
    """(clusters, items): the weight of the rows that have each item."""
    shares: Floats
    """(clusters, items): of the item's column, drawn towards the table's by one row's worth."""
    overall: Floats
    """(items,): the shares in the whole table."""
    draws: Floats
    """(columns,): the mean number of items in a row. It is 1, but for gaps and baskets."""

    @classmethod
    def of(cls, stack: Stack, features: Features, rows: float) -> LatentClasses:
        """The features count as that many `rows` of evidence."""
        encoder = features.encoder
        counts = _item_counts(stack, features.items.starts, features.items.ids, encoder.item_count)
        totals = counts[: stack.ks[0]].sum(axis=0) + 1e-12
        draws = encoder.by_column(totals)
        overall = totals / draws[encoder.item_columns]
        smoothed = counts + overall / rows
        shares = smoothed / encoder.by_column(smoothed)[:, encoder.item_columns]
        return cls(encoder, counts, shares, overall, draws)


def information(stack: Stack, classes: LatentClasses, rows: float) -> Measures:
    """The mutual information of the clusters with the columns, beside the clusters' own entropy."""
    encoder = classes.encoder
    by_item = stack.summed(classes.counts * np.log(classes.shares / classes.overall))
    by_column = encoder.by_column(by_item)
    total = by_column @ encoder.category_weights
    leading = by_column[:, : len(encoder.coded)].max(axis=1, initial=0)
    entropy = stack.entropies
    # BIC would overcharge for a rare item, whose share rests on its own few rows.
    item_rows = classes.overall * classes.draws[encoder.item_columns] * rows
    charge = (stack.ks - 1) * (np.log1p(item_rows) * (1 - classes.overall)).sum() / rows / 2
    return {
        "class_icl": total - entropy - charge,
        "class_gain": (total - leading - charge) / entropy,
        "one_category": leading / entropy,
    }


def class_separations(stack: Stack, classes: LatentClasses) -> tuple[Floats, Floats]:
    """√(8 · Bhattacharyya's distance) between each two clusters, which for Gaussians is the deviations between them.

    Both are (clusters, most k): over all columns but the category in which the two differ most, and in that one.
    """
    encoder = classes.encoder
    factors = classes.draws * encoder.category_weights
    roots = np.sqrt(classes.shares)
    by_rest, by_leading = np.sqrt(
        8 * _bhattacharyya(stack.bounds, roots, encoder.first_items, factors, len(encoder.coded))
    )
    return by_rest, by_leading


@kernel
def _item_counts(stack: Stack, starts: Ints, ids: Ints, items: int) -> Floats:
    labels, weights, bounds, sizes = stack
    counts = np.zeros((len(sizes), items))
    for partition in range(len(labels)):
        for row in range(len(weights)):
            cluster = np.uint64(bounds[partition] + labels[partition, row])
            for place in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                counts[cluster, np.uint64(ids[place])] += weights[row]
    return counts


@kernel
def _bhattacharyya(bounds: Ints, roots: Floats, first_items: Ints, factors: Floats, coded: int) -> Floats:
    """(2, clusters, most k): summed over the columns but for the farthest of the first `coded`, and in that one."""
    distances = np.zeros((2, len(roots), np.diff(bounds).max()))
    distances[0] = np.inf
    for partition in range(len(bounds) - 1):
        first = bounds[partition]
        for a in range(bounds[partition + 1] - first):
            for b in range(a):
                summed = 0.0
                farthest = 0.0
                for column in range(len(factors)):
                    overlap = 0.0
                    for item in range(np.uint64(first_items[column]), np.uint64(first_items[column + 1])):
                        overlap += roots[first + a, item] * roots[first + b, item]
                    distance = -factors[column] * np.log(overlap)
                    summed += distance
                    if column < coded:
                        farthest = max(farthest, distance)
                distances[0, first + a, b] = distances[0, first + b, a] = max(summed - farthest, 0.0)
                distances[1, first + a, b] = distances[1, first + b, a] = farthest
    return distances

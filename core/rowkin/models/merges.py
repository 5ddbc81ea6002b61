"""The tree of merges that agglomerative methods find beside their flat clusters."""

from dataclasses import dataclass

from rowkin.distances.components import components, find_root
from rowkin.kernels.arrays import Floats, Ints
from rowkin.results import Dendrogram


@dataclass(frozen=True, eq=False)
class Merges:
    """The merges in the order in which they were made. One list serves every k."""

    pairs: Ints
    """(merges, 2): a leaf from each of the two clusters that were joined."""
    heights: Floats
    """(merges,)."""
    rows: Ints
    """(leaves,): a dataset row for each leaf."""
    sizes: Ints
    """(leaves,): the identical rows that each leaf stands for."""
    height_measures: str
    """What the heights are, in words."""

    def cut(self, steps: int) -> Ints:
        """(leaves,): the labels after that many merges. Heights may tie or fall, so the cut goes by order."""
        return components(len(self.rows), self.pairs[:steps])

    def dendrogram(self) -> Dendrogram:
        """As the API gives it, in which a merge names two nodes, and merge i makes the node `leaves + i`."""
        leaves = len(self.rows)
        root_of = find_root.py_func  # type: ignore[attr-defined]  # Uncompiled, since it is given a list.
        parents = list(range(leaves + len(self.pairs)))
        sizes = self.sizes.tolist()
        merges = []
        for pair, height in zip(self.pairs.tolist(), self.heights.tolist(), strict=True):
            left, right = sorted(root_of(parents, leaf) for leaf in pair)
            node = len(sizes)
            parents[left] = node
            parents[right] = node
            sizes.append(sizes[left] + sizes[right])
            merges.append((left, right, height, sizes[node]))
        return Dendrogram(rows=self.rows.tolist(), sizes=sizes[:leaves], merges=merges, height=self.height_measures)

"""The tree of merges that agglomerative methods find beside their flat clusters."""

from dataclasses import dataclass

from rowkin.distances.components import components, find_root
from rowkin.kernels.arrays import Floats, Ints
from rowkin.results import Dendrogram


@dataclass(frozen=True, eq=False)
class Merges:
    """Each merge joins the clusters that hold two leaves. One list serves every k."""

    pairs: Ints
    heights: Floats
    rows: Ints
    """A dataset row for each leaf."""
    sizes: Ints
    """The rows in each leaf."""
    height: str

    def cut(self, steps: int) -> Ints:
        """The leaves' labels after that many merges. Heights may tie or fall, so the cut goes by order."""
        return components(len(self.rows), self.pairs[:steps])

    def dendrogram(self) -> Dendrogram:
        leaves = len(self.rows)
        parents, sizes, merges = list(range(leaves + len(self.pairs))), self.sizes.tolist(), []
        for node, (pair, height) in enumerate(zip(self.pairs.tolist(), self.heights.tolist(), strict=True), leaves):
            left, right = sorted(find_root.py_func(parents, leaf) for leaf in pair)  # type: ignore[attr-defined]
            parents[left] = parents[right] = node
            sizes.append(sizes[left] + sizes[right])
            merges.append((left, right, height, sizes[-1]))
        return Dendrogram(rows=self.rows.tolist(), sizes=sizes[:leaves], merges=merges, height=self.height)

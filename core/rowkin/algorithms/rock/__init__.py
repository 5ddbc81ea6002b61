"""ROCK (Guha, Rastogi and Shim 2000), with P-ROCK's parameters and a search for θ.

- `rows`: the rows to cluster, and which of them are neighbours.
- `graph` and `links`: the components of the neighbour graph, and the counts of shared neighbours.
- `merging` and `merge_lists`: the merges by goodness in one component, and in all of them.
- `leftovers`: from the textbook result, with its many tiny clusters, to k clusters of a real size.
- `runs`, `search` and `fitting`: one setting of θ and h, the choice among settings, and the fits that are reported.

QROCK shares `rows`, `graph` and `leftovers`.
"""

from rowkin.algorithms.rock.fitting import fit

__all__ = ["fit"]

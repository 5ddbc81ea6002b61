"""HDBSCAN (Campello, Moulavi and Sander 2013), on the job's distance.

- `density_tree`: the algorithm itself.
- `dithering`: rounded numbers, whose ties would each look like a dense region.
- `single_cluster`: tables of one group, which the algorithm itself must split.
- `fitting`: the settings that are tried, and the fits that are reported.
"""

from rowkin.algorithms.hdbscan.fitting import fit

__all__ = ["fit"]

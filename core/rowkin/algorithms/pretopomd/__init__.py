"""PretopoMD: a search among settings of the pretopological space in `rowkin.models.pretopology`."""

from rowkin.algorithms.pretopomd.search import fit

__all__ = ["fit"]

"""PretopoMD: a search among settings of the pretopological space in `rowkin.models.pretopology`.

`settings` lists the settings that a spec leaves open, `trials` clusters the rows under each, `choice` picks among the
results, and `search` runs the three and makes the fits.
"""

from rowkin.algorithms.pretopomd.search import fit

__all__ = ["fit"]

"""ROCK (Guha, Rastogi and Shim 2000), with P-ROCK's parameters and a search for θ."""

from rowkin.algorithms.rock.search import fit

__all__ = ["fit"]

"""Figures that other programs computed, and the tables that they computed them on."""

import json
from pathlib import Path

from tests.reference import tables


def figures(name):
    """A file of `figures/`. Its entry `computed_by` names the programs."""
    return json.loads((Path(__file__).parent / f"figures/{name}.json").read_text())


def table(name):
    """The table that a case in a file of figures names."""
    return getattr(tables, name)()

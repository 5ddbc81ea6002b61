"""Cross-validation by table."""

from dataclasses import replace

import numpy as np

from rowkin.kernels import parallel
from training.calibration import Pick, fit_calibration
from training.network import fit_network

FOLDS = 5


def assign_folds(tables, random):
    """(tables,). Relatives share a fold, and each suite is spread evenly. Each generated table is drawn by itself."""
    by_family = {}
    for suite in dict.fromkeys(table.suite for table in tables):
        families = sorted({table.family for table in tables if table.suite == suite} - set(by_family))
        first = random.integers(FOLDS)
        for place, family in enumerate(random.permutation(families)):
            by_family[family] = (first + place) % FOLDS
    return np.array([by_family[table.family] for table in tables])


def cross_validate(examples, random):
    """For each example, a chooser that has not seen it or its relatives, and that chooser's pick."""
    folds = assign_folds([example.table for example in examples], random)
    streams = random.spawn(FOLDS)
    networks = parallel.each(lambda fold: fit_network(_outside(examples, folds, fold), streams[fold]), range(FOLDS))
    picks = [Pick.of(example, networks[fold]) for example, fold in zip(examples, folds, strict=True)]
    choosers = [
        replace(network, calibration=fit_calibration(_outside(picks, folds, fold)))
        for fold, network in enumerate(networks)
    ]
    return [choosers[fold] for fold in folds], picks


def _outside(items, folds, fold):
    return [item for item, own in zip(items, folds, strict=True) if own != fold]

"""Trains the chooser, and writes it where the package reads it."""

from dataclasses import replace

import numpy as np

from rowkin.kernels import parallel
from rowkin.selection.chooser import WEIGHTS_FILE
from training.calibration import fit_calibration
from training.examples import all_examples
from training.folds import cross_validate
from training.network import fit_network

SEED = 0

if __name__ == "__main__":
    random = np.random.default_rng(SEED)
    with parallel.serial_blas():
        examples = all_examples()
        _, held_out_picks = cross_validate(examples, random)
        chooser = replace(fit_network(examples, random), calibration=fit_calibration(held_out_picks))
    chooser.save(WEIGHTS_FILE)
    print(f"Wrote {WEIGHTS_FILE.name}, from {len(examples)} tables.")

"""Fits the chooser's network: a few small ones by AdamW, whose mean is then one wider network.

The loss has two parts. One is the cross-entropy between the softmax of a pool's scores and that of its targets, as in
ListNet (Cao et al. 2007), which cares about the top of the pool. The other is the squared error, which orders the rest.
"""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from rowkin.selection.chooser import Chooser

NETWORKS = 4
UNITS = 96
STEPS = 4000
TABLES_PER_STEP = 8
LEARNING_RATE = 4e-3
WARM_UP_STEPS = 50
WEIGHT_DECAY = 0.3
DROPOUT = 0.15
TARGET_TEMPERATURE = 0.06
SCORE_PER_TARGET = 10
SQUARED_ERROR_WEIGHT = 10
LEARNABLE_ARI = 0.15
"""A table teaches nothing if no partition reaches this."""


def fit_network(examples, random):
    """A chooser with no calibration."""
    some_inputs = np.vstack([example.inputs[::7] for example in examples])
    nothing = np.empty(0)
    scaler = Chooser(some_inputs.mean(axis=0), some_inputs.std(axis=0) + 1e-3, nothing, nothing, nothing, nothing)
    pools = [(scaler.standardised(example.inputs), example.targets.astype(np.float32)) for example in examples]
    chances = np.array([_importance(example) for example in examples])
    networks = [_descend(pools, chances / chances.sum(), random) for _ in range(NETWORKS)]
    hidden_weights, hidden_biases, output_weights = (np.hstack(parts) for parts in zip(*networks, strict=True))
    return replace(
        scaler, hidden_weights=hidden_weights, hidden_biases=hidden_biases, output_weights=output_weights / NETWORKS
    )


def _importance(example):
    best = example.aris.max()
    return best * example.table.weight if best >= LEARNABLE_ARI else 0


def _descend(pools, chances, random):
    width = pools[0][0].shape[1]
    weights = [
        (random.normal(size=(width, UNITS)) / np.sqrt(width) / 2).astype(np.float32),
        np.zeros(UNITS, np.float32),
        (random.normal(size=UNITS) / np.sqrt(UNITS) / 3).astype(np.float32),
    ]
    means = [np.zeros_like(part) for part in weights]
    squares = [np.zeros_like(part) for part in weights]
    for step, drawn in enumerate(random.choice(len(pools), (STEPS, TABLES_PER_STEP), p=chances), 1):
        # A whole pool loses the same inputs, so that its partitions stay comparable.
        kept = ((random.random((TABLES_PER_STEP, width, 1)) > DROPOUT) / (1 - DROPOUT)).astype(np.float32)
        by_pool = [gradients(weights, *pools[place], mask) for place, mask in zip(drawn, kept, strict=True)]
        rate = LEARNING_RATE * min(1, step / WARM_UP_STEPS) * (1 - step / STEPS)
        for part, mean, square, of_pools in zip(weights, means, squares, zip(*by_pool, strict=True), strict=True):
            gradient = sum(of_pools)
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            direction = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
            part -= rate * (direction + WEIGHT_DECAY * part)
    return weights


def gradients(weights, inputs, targets, kept):
    """Of one pool's loss, for each of the three arrays of weights. `kept` is (inputs, 1), and scales each input."""
    hidden_weights, hidden_biases, output_weights = weights
    hidden = np.maximum(inputs @ (hidden_weights * kept) + hidden_biases, 0)
    scores = hidden @ output_weights
    errors = (scores - scores.mean()) / SCORE_PER_TARGET - targets
    by_score = softmax(scores) - softmax(targets / TARGET_TEMPERATURE) + SQUARED_ERROR_WEIGHT * errors / len(scores)
    by_hidden = (hidden > 0) * np.outer(by_score, output_weights)
    return (inputs.T @ by_hidden) * kept, by_hidden.sum(axis=0), by_score @ hidden

"""The chooser's training, on a few generated tables."""

from itertools import islice

import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from training import network
from training.calibration import Pick, fit_calibration
from training.examples import Example
from training.folds import FOLDS, assign_folds
from training.tables import GENERATORS, LabelledTable, generated_tables


def test_the_gradients_are_those_of_the_loss():
    random = np.random.default_rng(0)
    weights = [random.normal(size=(5, 4)), random.normal(size=4), random.normal(size=4)]
    inputs = random.normal(size=(9, 5))
    targets = random.normal(0, 0.2, 9)
    targets -= targets.mean()
    kept = random.choice([0, 1.4], (5, 1))

    def loss():
        scores = np.maximum(inputs @ (weights[0] * kept) + weights[1], 0) @ weights[2]
        errors = (scores - scores.mean()) / network.SCORE_PER_TARGET - targets
        squared = network.SQUARED_ERROR_WEIGHT * network.SCORE_PER_TARGET / 2 * np.mean(errors**2)
        return squared - softmax(targets / network.TARGET_TEMPERATURE) @ log_softmax(scores)

    for part, gradient in zip(weights, network.gradients(weights, inputs, targets, kept), strict=True):
        for place in np.ndindex(part.shape):
            before = loss()
            part[place] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(gradient[place], abs=1e-4)


def test_a_seed_gives_one_chooser_and_it_has_learned_something(monkeypatch):
    monkeypatch.setattr(network, "STEPS", 100)
    small = (table for table in generated_tables(1) if len(table.frame) < 400)
    examples = [Example.of(table) for table in islice(small, 16)]
    one, other = (network.fit_network(examples[:10], np.random.default_rng(0)) for _ in range(2))
    assert np.array_equal(one.hidden_weights, other.hidden_weights)
    gains = [Pick.of(example, one).ari - example.aris.mean() for example in examples[10:]]
    assert np.mean(gains) > 0.15


def test_relatives_share_a_fold_even_across_suites():
    families = {"corpus": "abcdefgaab", "labelled": "ahij"}
    tables = [LabelledTable(suite, "", family, None) for suite, some in families.items() for family in some]
    folds = assign_folds(tables, np.random.default_rng(0))
    assert len({(table.family, fold) for table, fold in zip(tables, folds, strict=True)}) == 10
    assert set(folds) == set(range(FOLDS))


def test_the_calibration_recovers_a_logistic_law():
    signs = np.random.default_rng(0).normal(3, 2, (5000, 2))
    picks = [Pick(one, 1 / (1 + np.exp(1 - 0.5 * one[0])), 1) for one in signs]
    assert fit_calibration(picks) == pytest.approx([0.5, 0, -1], abs=0.02)


@pytest.mark.parametrize("kind", GENERATORS)
def test_a_generator_follows_its_seed(kind):
    one, other = (GENERATORS[kind].generate(np.random.default_rng(5)) for _ in range(2))
    assert one.astype(str).equals(other.astype(str))
    assert one["truth"].nunique() > 1

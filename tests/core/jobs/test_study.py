"""A study's statistics and tuning. In most tests, each table's sweep is replaced by a known outcome."""

from itertools import product
from statistics import fmean, median, pstdev

import numpy as np
import pytest
from scipy import stats

from rowkin.features.source import Source
from rowkin.host import Host
from rowkin.jobs import study
from rowkin.results import StudyTable
from rowkin.specs.jobs import Sweep
from tests.support import separate_blobs

PUBLISHED_WEIGHTS = (0.3, 0.1, 0.5, 0.1)
TRUE_K = np.array([2, 3, 4, 5, 4, 3, 5])
CHOSEN_K = {
    "always 2": np.full(7, 2),
    "silhouette": np.array([2, 3, 4, 4, 4, 3, 5]),
    "sse": np.array([5, 4, 6, 5, 7, 8, 3]),
}
ERRORS = {method: np.abs(chosen - TRUE_K) / TRUE_K for method, chosen in CHOSEN_K.items()}


def report_of(monkeypatch, curves=None):
    """`curves` has, for each table, the (k, 4) parts of SLEDgeH at each k of one algorithm."""

    def known_sweep(name, source, spec):
        table = int(name)
        chosen = {method: [ks[table]] for method, ks in CHOSEN_K.items()}
        return study._Swept(StudyTable(name=name, k=TRUE_K[table], chosen=chosen), [curves[table]] if curves else [])

    monkeypatch.setattr(study, "_sweep", known_sweep)
    tables = [(str(table), lambda: None, None) for table in range(len(TRUE_K))]
    return study.study(tables, tunes=curves is not None, host=Host())


def test_methods_are_ranked_by_their_relative_error(monkeypatch):
    methods = report_of(monkeypatch).methods
    assert [one.method for one in methods] == ["silhouette", "always 2", "sse"]
    assert [one.hit_rate for one in methods] == pytest.approx([6 / 7, 1 / 7, 1 / 7])
    for one in methods:
        errors = ERRORS[one.method]
        assert (one.mean_relative_error, one.deviation) == pytest.approx((errors.mean(), errors.std()))


def test_the_p_values_are_scipys_over_the_tables(monkeypatch):
    report = report_of(monkeypatch)
    assert report.friedman_p == pytest.approx(stats.friedmanchisquare(*ERRORS.values()).pvalue)
    pairs = [("always 2", "silhouette"), ("sse", "silhouette"), ("silhouette", "always 2"), ("sse", "always 2")]
    plain = {(method, against): stats.wilcoxon(ERRORS[method], ERRORS[against]).pvalue for method, against in pairs}
    assert {(one.method, one.against): one.p for one in report.wilcoxon} == pytest.approx(plain)


def fold_accuracies(curves, weights):
    def sledgeh(parts):
        return round(fmean(median(cluster) for cluster in (parts * weights).tolist()), 12)

    hits = [len(max(curve, key=sledgeh)) == k for curve, k in zip(curves, TRUE_K, strict=True)]
    return [fmean(hits[fold::5]) for fold in range(5)]


@pytest.mark.parametrize("seed", range(4))
def test_tuning_finds_the_weights_that_a_plain_search_does(seed, monkeypatch):
    random = np.random.default_rng(seed)
    curves = [[random.random((k, 4)) for k in range(2, 6)] for _ in TRUE_K]

    def merit(weights):
        accuracies = fold_accuracies(curves, weights)
        mean = fmean(accuracies)
        return round(mean - 0.2 * pstdev(accuracies) / mean, 9) if mean else 0

    def from_published(weights):
        return np.abs(np.subtract(weights, PUBLISHED_WEIGHTS)).sum()

    grid = [tuple(step / 10 for step in steps) for steps in product(range(11), repeat=4) if sum(steps) == 10]
    merits = {weights: merit(weights) for weights in grid}
    highest = max(merits.values())
    best = [weights for weights in grid if merits[weights] == highest]

    tuned = report_of(monkeypatch, curves).sledgeh
    assert tuple(tuned.weights) in best
    assert from_published(tuned.weights) == pytest.approx(min(map(from_published, best)))
    assert tuned.accuracy == pytest.approx(fmean(fold_accuracies(curves, tuned.weights)))
    assert tuned.default_accuracy == pytest.approx(fmean(fold_accuracies(curves, PUBLISHED_WEIGHTS)))


def test_of_equally_accurate_weights_those_that_vary_less_between_folds_win(monkeypatch):
    """The first two folds are tables 0 and 5, and 1 and 6. Table 0 is always missed.

    Weights that favour S and L also miss table 5, so those folds score 0 and 1. Weights that favour E and D miss
    table 1 instead, and score 0.5 twice.
    """
    high_s_and_l = [1, 1, 0, 0]
    high_e_and_d = [0, 0, 1, 1]

    def curve(table, wrong, right):
        return [np.tile(wrong, (6, 1)), np.tile(right, (TRUE_K[table], 1))]

    curves = [curve(table, wrong=np.zeros(4), right=np.ones(4)) for table in range(len(TRUE_K))]
    curves[0] = curve(0, wrong=np.ones(4), right=np.zeros(4))
    curves[1] = curve(1, wrong=high_e_and_d, right=high_s_and_l)
    curves[5] = curve(5, wrong=high_s_and_l, right=high_e_and_d)
    tuned = report_of(monkeypatch, curves).sledgeh
    assert min(tuned.weights[2:]) > min(tuned.weights[:2])
    assert tuned.accuracy == pytest.approx(0.8)


def test_with_no_algorithms_named_the_indices_still_choose_on_whole_curves():
    frame, truth = separate_blobs(categories=0)
    spec = Sweep(truth="truth", k={"max": 6}, indices=["sse"])
    report = study.study([("blobs", lambda: Source.of(frame.assign(truth=truth)), spec)], tunes=False, host=Host())
    assert report.tables[0].chosen == {"always 2": [2], "sse": [3, 3, 3], "recommendation": [3]}

"""Is there any structure? Compare the evidence for groups with that in tables made to have none.

A null table keeps each category's shares, shuffled, and the numbers' correlations. Skew and tails are kept too, in
effect, because real and null numbers alike are read as normal scores under a single-peaked density.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rowkin.algorithms import lloyd
from rowkin.features.batch import Features
from rowkin.features.encoder import Encoder, Number
from rowkin.features.sample import Sample
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats
from rowkin.kernels.lanes import NARROW
from rowkin.models.costs import CentreRule
from rowkin.selection.ladder import climb, sphered
from rowkin.selection.marginals import unimodal
from rowkin.selection.separation import covariances

ROWS, CELLS, MOST_K = 2000, 100_000, 8
MARGIN = 6
"""In BIC: strong evidence, on Kass and Raftery's scale."""


@dataclass(frozen=True)
class NullTest:
    evidence: float
    """How much better the BIC of the best mixture is than that of one group."""
    null_evidence: float
    """The most that a null table reached."""
    rows: int

    @property
    def found(self) -> bool:
        return bool(self.evidence > max(0, self.null_evidence) + MARGIN)

    @property
    def finding(self) -> str:
        if not np.isfinite(self.evidence):
            return "The rows are too few, or too alike, to show groups."
        gain = f"{self.evidence:,.0f} in BIC, against at most {self.null_evidence:,.0f} for similar tables with none"
        if self.found:
            return f"Groups describe the table better than one cloud does: they gain {gain}."
        return f"The table looks like one cloud: groups would gain {gain}."


def compare_with_null(pool: Sample, k: int, random: np.random.Generator, tables: int = 3) -> NullTest:
    sample, rows = pool.as_evidence(int(np.clip(CELLS // len(pool.features.encoder.names), 500, ROWS)))
    scores = np.array([unimodal(column, random).normal_scores for column in rows.values.T]).reshape(-1, len(rows)).T
    encoder = Encoder(
        numbers=[Number(name=one.name) for one in rows.encoder.numbers], categories=rows.encoder.categories
    )
    real = replace(rows, encoder=encoder, values=np.ascontiguousarray(scores))
    ks = sorted({1, *(min(one, len(sample)) for one in (2, 3, min(k, MOST_K)))})
    chances = [random.random((3, one, NARROW)) for one in ks]
    compared = [real, *(_null_of(real, random) for _ in range(tables))]
    evidence, *nulls = parallel.each(lambda table: _evidence(table, ks, chances), compared)
    return NullTest(evidence, max(nulls), len(rows))


def _evidence(features: Features, ks: list[int], chances: Sequence[Floats]) -> float:
    rule, ball = CentreRule.of(features.encoder), sphered(features)
    starts = [[lloyd.run_from_seeds(features, rule, start).labels for start in group] for group in chances]
    if ball:
        for labels, group in zip(starts, chances, strict=True):
            labels += [lloyd.run_from_seeds(ball, CentreRule.of(ball.encoder), start).labels for start in group[:2]]
    rungs = [rung for kind in covariances(features)[:2] for rung in climb(features, kind, ks, starts, len(features))]
    one_group = min(rung.bic for rung in rungs if rung.k == 1)
    return one_group - min((rung.bic for rung in rungs if rung.k > 1), default=np.inf)


def _null_of(real: Features, random: np.random.Generator) -> Features:
    filled = np.nan_to_num(real.values)
    _, lengths, axes = np.linalg.svd(filled - filled.mean(axis=0), full_matrices=False)
    values = random.standard_normal((len(real), len(lengths))) @ (axes * lengths[:, None]) / np.sqrt(len(real))
    values[np.isnan(real.values)] = np.nan
    return replace(
        real, values=values, codes=random.permuted(real.codes, axis=0), basket_ids=random.permutation(real.basket_ids)
    )

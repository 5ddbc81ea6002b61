"""What a name can say of a cluster, and the rule for when it may."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rowkin.kernels.arrays import Floats, Ints, Mask, shares_of

MOST = 0.6
"""The share of a cluster's rows that a claim must be true of."""
LARGE_LEAD = 0.3
"""By which that share must exceed the other rows'. Half of the rows give about this lead with a Cohen's d of 0.8."""
OFTEN_RATIO = 2
"""A claim that is not true of most rows can hold more often: this many times as often as in the whole table."""
OFTEN_LEAD = 0.2
LEAST_LEAD = 0.1
"""With less, a claim does not even tell two clusters apart."""
ROUNDING = 1e-9


class Grade:
    """How a claim may be used for a cluster. These are plain integers, since numpy is slow to take an enum."""

    NOT_AT_ALL = 0
    TELLS_APART = 1
    """It is no large difference, but it can part two clusters that would have the same name."""
    MORE_OFTEN = 2
    SUPPORTS = 3
    """It is a large difference that says little by itself, and so can only follow another."""
    LARGE = 4


class Claim(NamedTuple):
    subject: str
    """A column, or an item of a basket. A name says one thing of each."""
    phrase: str
    stronger_phrase: str = ""
    """For the clusters that `Claims.is_stronger` marks, such as `very high x`."""
    is_value: bool = False
    """It gives a value of a category, which other columns may merely repeat."""


@dataclass(frozen=True, eq=False)
class Claims:
    """Each array is (clusters, claims)."""

    claims: list[Claim]
    shares: Floats
    """Of each cluster's rows, gaps included, that the claim is true of."""
    leads: Floats
    """That share, less the share among the other clusters' rows."""
    grades: Ints
    is_most: Mask
    is_stronger: Mask

    @classmethod
    def graded(
        cls,
        claims: list[Claim],
        shares: Floats,
        sizes: Floats,
        margins: Floats | float = 0,
        best_grade: Ints | int = Grade.LARGE,
        is_stronger: Mask | bool = False,
    ) -> Claims:
        """`sizes` is (clusters,). `margins` are how much too high the shares may be, where they come from a sample.

        Whatever its shares, no claim gets more than its `best_grade`, which may differ by cluster and claim.
        """
        others = among_the_others(shares, sizes[:, None])
        sure = shares - margins + ROUNDING
        is_most = sure >= MOST
        leads = sure - others
        overall = sizes @ shares / sizes.sum()
        is_more_often = ~is_most & (sure >= OFTEN_RATIO * overall) & (best_grade == Grade.LARGE)
        grades = np.zeros(shares.shape, int)
        grades[is_most | (is_more_often & (sure >= LEAST_LEAD))] = Grade.TELLS_APART
        grades[is_more_often & (leads >= OFTEN_LEAD)] = Grade.MORE_OFTEN
        grades[is_most & (leads >= LARGE_LEAD)] = Grade.LARGE
        is_stronger = np.broadcast_to(is_stronger, shares.shape)
        return cls(claims, shares, shares - others, np.minimum(grades, best_grade), is_most, is_stronger)

    @classmethod
    def joined(cls, parts: Sequence[Claims]) -> Claims:
        return cls(
            claims=[claim for part in parts for claim in part.claims],
            shares=np.hstack([part.shares for part in parts]),
            leads=np.hstack([part.leads for part in parts]),
            grades=np.hstack([part.grades for part in parts]),
            is_most=np.hstack([part.is_most for part in parts]),
            is_stronger=np.hstack([part.is_stronger for part in parts]),
        )

    def phrase(self, cluster: int, place: int) -> str:
        claim = self.claims[place]
        if not self.is_most[cluster, place]:
            return f"more often {claim.phrase}"
        return claim.stronger_phrase if self.is_stronger[cluster, place] else claim.phrase


def among_the_others(means: Floats, sizes: Floats) -> Floats:
    """From (clusters, any) `means` over rows of these `sizes`, the mean of all other clusters, or else one's own."""
    shares = shares_of(sizes)
    parts = means * shares
    other_shares = shares.sum(axis=0) - shares
    return np.divide(parts.sum(axis=0) - parts, other_shares, out=means.copy(), where=other_shares > ROUNDING)

"""The sentences that go with a recommendation, beside those on its structure."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rowkin.results import Candidate, Stability
from rowkin.selection.search import Search
from rowkin.specs.jobs import DEFAULT_MAX_K, KRange

SHAKY = 0.6
"""The mean Jaccard similarity below which Hennig would not trust a cluster."""
NOTABLE_SUPPORT = 0.05
ALIKE = 0.8


@dataclass(frozen=True)
class Reason:
    finding: str
    doubt: int = 0
    """1 keeps the confidence from being `high`, and 2 makes it `low`."""

    def __str__(self) -> str:
        return f"Doubt: {self.finding}" if self.doubt else self.finding


def of_no_search(asked: KRange) -> str:
    """Why a sweep whose search has no partition in its range recommends nothing."""
    if asked.max == 1:
        return "Only one cluster was asked for."
    return f"In the columns that show any pattern, too few rows differ to make {max(asked.min, 2)} groups."


def of_search(search: Search, k: int, asked: KRange) -> Iterator[Reason]:
    """How the support is spread over k."""
    if search.favoured_k < asked.min:
        finding = f"The fit is best with fewer than {asked.min} clusters, the least that was asked for."
        yield Reason(f"{finding} The table suggests {search.favoured_k}.", doubt=2)
    elif search.favoured_k > asked.max:
        finding = f"The fit is best with more than {asked.max} clusters, the most that was asked for."
        # Past the default range, the search tries only some k.
        about = "about " if search.favoured_k > DEFAULT_MAX_K else ""
        yield Reason(f"{finding} The table suggests {about}{search.favoured_k}.", doubt=1)
    elif asked.min < asked.max and k < len(search.support):
        others = np.where(np.arange(len(search.support)) == k, 0, search.support)
        rival = int(others.argmax())
        finding = f"Of the {len(search.pool)} clusterings tried, those with {k} clusters have {search.support[k]:.0%}"
        if others[rival] < NOTABLE_SUPPORT:
            yield Reason(f"{finding} of the support.")
        elif others[rival] <= search.support[k]:
            yield Reason(f"{finding} of the support, and those with {rival} have {others[rival]:.0%}.")
        else:
            against = f"Those with {rival} have {others[rival]:.0%}"
            yield Reason(f"{finding} of the support. {against}, but of the candidates this one is closest to them all.")


def of_likeness(likeness: float) -> Iterator[Reason]:
    """For named algorithms, whose best candidate reaches this share of the default answer's expected agreement."""
    if likeness < ALIKE:
        yield Reason("A default sweep finds clusters that none of these candidates is much like.", doubt=1)


def of_stability(stability: Stability) -> Reason:
    weakest = min(cluster.jaccard for cluster in stability.clusters)
    overlap = f"with an overlap (Jaccard similarity) of {weakest:.2f}"
    return Reason(f"When the rows are resampled, the least stable cluster comes back {overlap}.", int(weakest < SHAKY))


def of_candidate(best: Candidate, asked: KRange) -> Iterator[Reason]:
    """Its place in the range of k, and its outliers."""
    if asked.min < asked.max and (best.k == asked.max or best.k == asked.min > 2):
        yield Reason(f"{best.k} is at the edge of the range that was tried, so a wider range may find a better k.", 1)
    if best.outliers:
        yield Reason(f"{best.outliers:,} of the rows, far from every cluster, got the outlier label.")

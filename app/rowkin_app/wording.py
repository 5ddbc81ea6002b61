"""What the terminal and the report both say of a job's result. `web/page.js` says the same."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from rowkin.results import Evidence, FeatureUse, Result

ONE_CLOUD = (
    "The rows form no separate groups, so these are cuts through one cloud. "
    "They can serve as segments, but other borders may fit about as well."
)
MOST_EVIDENCE_ROWS = 20
LISTED_COLUMNS = 12
MOST_IN_A_SHORT_LIST = 14
"""A default sweep that was stored by 0.1.0 has more: every k of three algorithms."""


def is_cut_cloud(result: Result) -> bool:
    """Whether the sweep found no groups, and its best candidate divides the rows all the same."""
    was_tested = bool(result.evidence)  # Otherwise `none` says only that no candidate met the job's terms.
    return result.structure == "none" and was_tested and result.best is not None and result.best.k > 1


def is_short_list(spec: Mapping[str, Any], result: Result) -> bool:
    """Whether the job's candidates are a few varied ones, and not each algorithm's series over k."""
    is_default_sweep = result.structure is not None and not spec.get("algorithms")
    is_searched = spec.get("select_by", "auto") == "auto"
    return is_default_sweep and is_searched and len(result.candidates) <= MOST_IN_A_SHORT_LIST


def expectation(ari: float) -> str:
    """The sentence for a recommendation's `expected_ari`."""
    return f"Expect an ARI of about {ari:.2f} against an expert's classes, where 1 is the same groups and 0 is chance."


def weight_share(weight: float, clustering: Mapping[str, Any]) -> float:
    """Of a weighted clustering's whole weight, outliers included."""
    return weight / (sum(clustering["weighted_sizes"]) + clustering["weighted_outliers"] or 1)


def evidence_title(result: Result) -> str:
    """Under `none`, support for a k is no evidence that there are k groups."""
    if result.structure == "none":
        return "How well each number of groups cuts the cloud"
    return "The evidence for each number of groups"


def shown_evidence(result: Result) -> list[Evidence]:
    """By rising k. Of a long range, the best candidate's k and those with the most support; of a single k, nothing."""
    if len(result.evidence) < 2:
        return []
    best_k = result.best.k if result.best else None
    ranked = sorted(result.evidence, key=lambda one: (one.k != best_k, -one.support))
    return sorted(ranked[:MOST_EVIDENCE_ROWS], key=lambda one: one.k)


def left_out_by_reason(features: FeatureUse) -> dict[str, list[str]]:
    columns = defaultdict(list)
    for name, reason in features.left_out.items():
        columns[reason].append(name)
    return columns


def listed(names: list[str]) -> str:
    more = len(names) - LISTED_COLUMNS
    return ", ".join(names[:LISTED_COLUMNS]) + (f" and {more:,} more" if more > 0 else "")

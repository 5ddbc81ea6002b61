"""Finds the values of a text column that are one value, spelled with different case or spacing."""

import re
from collections import Counter, defaultdict

from rowkin.features.cells import fold
from rowkin_store.reading.columns.profile import MOST_DISTINCT, commonest_first

FEW_CATEGORIES = 12
"""So few different values may be categories, however few the rows are."""
_GENOTYPE = re.compile(r"(([a-z])/?\2)+")
"""Such as Aa or AaBb, once folded. Their case is their meaning."""
_LONGEST_CODE = 2
_RARE_CODE_RATIO = 4


def usual_spellings(counts: Counter[str], keep: list[str]) -> dict[str, str]:
    """Map each spelling to the commonest of its variants, unless the case is what tells the values apart.

    `counts` says how often each value occurs. Those in `keep` are never replaced, nor any in text that hardly repeats.
    """
    most_categories = min(MOST_DISTINCT, max(FEW_CATEGORIES, counts.total() / 2))
    if len(counts) > most_categories:
        return {}
    variants = defaultdict(list)
    for value, _ in sorted(counts.items(), key=commonest_first):
        variants[fold(value)].append(value)
    spellings = {}
    for folded, (usual, *others) in variants.items():
        is_only_letter = len(variants) == 1 and len(folded) <= 1
        if is_only_letter or _GENOTYPE.fullmatch(folded):
            continue
        # Short codes such as m and M may well differ, so one is merged only if it is rare beside the other.
        is_code = len(folded) <= _LONGEST_CODE and folded != "no"
        for other in others:
            if other not in keep and (not is_code or _RARE_CODE_RATIO * counts[other] <= counts[usual]):
                spellings[other] = usual
    return spellings

"""Names a cluster by the two or three descriptors that say most, such as `island = Biscoe, high body_mass_g`."""

from collections import Counter
from collections.abc import Iterable

from rowkin.clusterings.descriptors import DescriptorValues

MOST_PHRASES = 3
DESCRIPTORS_CONSIDERED = 8
LONGEST_PHRASE = 60
LEAST_FIRST_STRENGTH = 0.01
LEAST_LATER_STRENGTH = 0.1
LEAST_SHARE_OF_FIRST = 0.7
"""A later phrase is also at least this strong beside the first."""
MANY_CLUSTERS = 2000
"""From this many clusters on, every name carries its cluster's number."""


def cluster_names(descriptors: list[list[DescriptorValues]]) -> list[str]:
    """From each cluster's ranked descriptors. Names that would repeat get the cluster's number."""
    names = [_name(own) for own in descriptors]
    uses = Counter(names)
    numbers_all = len(names) >= MANY_CLUSTERS
    return [f"{name} ({number})" if numbers_all or uses[name] > 1 else name for number, name in enumerate(names)]


def numbered_apart(names: dict[int, str], taken: Iterable[str] = ()) -> dict[int, str]:
    """The names by cluster number, with that number after any that would repeat another or one that is `taken`."""
    uses = Counter([*names.values(), *taken])
    return {number: f"{name} ({number})" if uses[name] > 1 else name for number, name in names.items()}


def without_number(name: str, number: int) -> str:
    """Undoes `numbered_apart`."""
    return name.removesuffix(f" ({number})")


def _name(descriptors: list[DescriptorValues]) -> str:
    if not descriptors:
        return "cluster"
    phrases: dict[str, str] = {}
    least = LEAST_FIRST_STRENGTH
    for column, value, unit, strength, *_ in descriptors[:DESCRIPTORS_CONSIDERED]:
        # A low number marks a cluster as well as a high one does, but a rare category does not.
        telling = abs(strength) if value is None else strength
        if len(phrases) == MOST_PHRASES or telling < least:
            break
        if not phrases:
            least = max(LEAST_LATER_STRENGTH, LEAST_SHARE_OF_FIRST * telling)
        phrases.setdefault(column, _phrase(column, value, unit, strength)[:LONGEST_PHRASE])
    return ", ".join(phrases.values()) or "near the average"


def _phrase(column: str, value: str | None, unit: str | None, strength: float) -> str:
    if value is not None:
        return f"{column} = {value}"
    if unit == "days":
        return f"late {column}" if strength > 0 else f"early {column}"
    return f"high {column}" if strength > 0 else f"low {column}"

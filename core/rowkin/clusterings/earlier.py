"""An earlier clustering, as a later job sees it: to place rows under it, or to take over its numbers and names."""

from dataclasses import dataclass

from rowkin.models.predictor import Predictor


@dataclass(frozen=True)
class Earlier:
    predictor: Predictor
    algorithm: str
    variant: str
    names: dict[int, str]
    """By cluster number, as the user may have changed them."""
    sizes: dict[int, int]
    """By cluster number, with the outliers under `OUTLIER`."""

    @property
    def next_number(self) -> int:
        """The first number that neither its clusters nor those that it retired have had."""
        return max(max(self.names) + 1, self.predictor.numbers_used)

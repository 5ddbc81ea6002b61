"""An earlier clustering on another table: placing its rows, their drift, and aligning a refit."""

from dataclasses import dataclass

from rowkin.fitted import Fitted


@dataclass(frozen=True)
class Earlier:
    fitted: Fitted
    algorithm: str
    variant: str
    names: dict[int, str]
    sizes: dict[int, int]
    """With the outliers under -1."""

    @property
    def slots(self) -> int:
        """Its numbers lie below this, and after an alignment may have holes."""
        return max(self.names) + 1

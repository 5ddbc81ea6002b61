"""What every algorithm's spec has."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from rowkin.errors import InvalidInput
from rowkin.specs.base import Spec
from rowkin.specs.features import FeatureKinds

Starts = Annotated[int, Field(ge=1, le=1000, description="Random starts; the best is kept.")]
Reduction = Literal["famd", "umap", "pacmap"]
ViewName = Literal["even", "standard", "range", "numbers", "components", "leading", "sphered"]

PILOT_ROWS = 2000
MOST_PILOT_ROWS = 65_000


@dataclass(frozen=True)
class About:
    """What the catalogue says of an algorithm, and what the checks of a job need to know."""

    suits: str
    source: str
    finds_k: bool = False
    """It can run with no k given."""
    takes_baskets: bool = True
    needs_extra: bool = False
    """It needs UMAP, from the optional `embeddings` extra."""


class AlgorithmSpec(Spec):
    """An algorithm with its parameters. A subclass's docstring is its description in the catalogue."""

    about: ClassVar[About]
    name: str
    reduce: Reduction | None = Field(default=None, description="Cluster an embedding of the features in their place.")
    components: int | None = Field(
        default=None,
        ge=1,
        le=100,
        description="The embedding's dimensions. By default as many as there are columns for FAMD, else 2.",
    )
    view: ViewName | None = Field(
        default=None,
        description="Fit as a default sweep does: on a cleaned copy of the features, seen in this way.",
    )
    pilot_rows: int = Field(
        default=PILOT_ROWS,
        ge=2,
        le=MOST_PILOT_ROWS,
        description="With a `view`, the fit is made on a sample of this many rows, and then extended to all.",
    )

    @property
    def variant(self) -> str:
        """The name with the parameters that differ from their defaults, such as `hierarchical(linkage=single)`."""
        changed = self.model_dump(exclude_defaults=True, exclude={"name"})
        if not changed:
            return self.name
        parameters = ", ".join(f"{key}={value}" for key, value in changed.items())
        return f"{self.name}({parameters})"

    def check(self, kinds: FeatureKinds) -> None:
        """Raise `InvalidInput` if the algorithm cannot use these features, or needs an extra that is not installed."""
        if "basket" in kinds.values() and not self.about.takes_baskets and not self.reduce:
            raise InvalidInput(f"{self.name} does not apply to baskets. Use rock, mixture or hierarchical.")
        require_embedding("umap" if self.about.needs_extra else self.reduce)


def require_embedding(method: str | None) -> None:
    """Raise `InvalidInput` if the embedding of that name needs a package that is not installed."""
    if method in ("umap", "pacmap") and find_spec(method) is None:
        raise InvalidInput(f'{method} is an optional extra. In rowkin\'s folder, run: pip install ".[embeddings]"')

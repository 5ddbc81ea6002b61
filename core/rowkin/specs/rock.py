"""The specs of ROCK and QROCK."""

import math
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from rowkin.errors import InvalidInput, unknown
from rowkin.specs.algorithm import About, AlgorithmSpec


def standard_f(theta: float) -> float:
    """f(θ) of Guha, Rastogi and Shim 2000: a row in a cluster of n has about n^f neighbours there."""
    return (1 - theta) / (1 + theta)


F_FORMS: dict[str, Callable[[float], float]] = {
    "(1-theta)/(1+theta)": standard_f,
    "1-theta": lambda theta: 1 - theta,
    "1-log2(1+theta)": lambda theta: 1 - math.log2(1 + theta),
    "1+log2(1+theta)": lambda theta: 1 + math.log2(1 + theta),
    "1+theta": lambda theta: 1 + theta,
    "1": lambda _: 1,
}
"""The forms of f that a request can name, as functions of θ."""
H_FORMS: dict[str, Callable[[float, float], float]] = {
    "1+2f": lambda f, _: 1 + 2 * f,
    "c*f": lambda f, c: c * f,
    "1+f": lambda f, _: 1 + f,
    "1+f^2": lambda f, _: 1 + f**2,
    "1+2f^2": lambda f, _: 1 + 2 * f**2,
}
"""The forms of the exponent h, as functions of f and the factor c."""

LEAST_H = 1 + 1e-9
"""At h = 1 goodness divides by 0, and just above it by rounding error."""
LARGEST_H = 20
PROBED_THETAS = [step / 20 for step in range(1, 20)]
"""With an automatic θ, h must be allowed at one of these at least."""
MOST_THETAS = 50
MOST_ROWS = 60_000


def _known_form(symbol: str, forms: dict[str, Any]) -> BeforeValidator:
    """Takes the spaces out of a form's name, and refuses one that is not among `forms`. A number passes."""

    def check(given: Any) -> Any:
        if not isinstance(given, str):
            return given
        name = given.replace(" ", "")
        if name not in forms:
            raise unknown(f"form of {symbol} named", given, forms)
        return name

    return BeforeValidator(check)


def _valid_theta(given: Any) -> Any:
    """Gives one message, where pydantic would give one for each member of the union."""
    if given == "auto":
        return given
    thetas = given if isinstance(given, list) else [given]
    are_similarities = all(isinstance(theta, int | float) and 0 <= theta <= 1 for theta in thetas)
    if not are_similarities or not 0 < len(thetas) <= MOST_THETAS:
        raise InvalidInput(
            f'θ is a similarity: give a number from 0 to 1, a list of up to {MOST_THETAS} of them, or "auto".'
        )
    return given


Similarity = Annotated[float, Field(ge=0, le=1)]
Theta = Annotated[Literal["auto"] | Similarity | list[Similarity], BeforeValidator(_valid_theta)]


class Neighbours(AlgorithmSpec):
    """The parameters of the graph of neighbours, which ROCK and QROCK share."""

    theta: Theta = Field(
        default="auto",
        description="Rows are neighbours when their Jaccard similarity is at least this. Each θ of a list is fitted.",
    )
    missing: Literal["category", "ignore"] = Field(
        default="category",
        description="`category` makes a gap a value of its own, as in P-ROCK; `ignore` skips it, as in R's cba.",
    )
    sample_rows: int | None = Field(
        default=None,
        ge=2,
        le=MOST_ROWS,
        description="By default all rows, up to 60,000 with a given θ and 10,000 with `auto`; past that, 8,000.",
    )

    @property
    def thetas(self) -> list[float]:
        """The given values of θ, which are none when it is automatic."""
        if isinstance(self.theta, str):
            return []
        if isinstance(self.theta, list):
            return self.theta
        return [self.theta]


class Rock(Neighbours):
    """Merges the clusters whose rows share the most neighbours. Numbers are binned."""

    about = About(
        suits="Categorical tables and market baskets.", source="Guha, Rastogi and Shim 2000; P-ROCK", finds_k=True
    )
    name: Literal["rock"] = "rock"
    f: Annotated[Literal[tuple(F_FORMS)] | Annotated[float, Field(ge=0, le=10)], _known_form("f", F_FORMS)] = Field(  # type: ignore[valid-type]
        default="(1-theta)/(1+theta)", description="A row in a cluster of n has about n^f neighbours there."
    )
    h: Annotated[Literal[tuple(H_FORMS)] | float, _known_form("h", H_FORMS)] = Field(  # type: ignore[valid-type]
        default="1+2f", description="A cluster of n has about n^h links. It must be above 1."
    )
    c: float = Field(default=3, gt=0, description="The factor in `c*f`.")
    goodness: Literal["standard", "links"] = Field(
        default="standard",
        description="How a merge is rated: `standard` divides the links by their expected number; `links` does not.",
    )
    self_neighbour: bool = Field(
        default=True, description="Whether a row is its own neighbour. It is in P-ROCK, and is not in R's cba."
    )
    leftovers: Literal["assign", "outliers", "keep"] = Field(
        default="assign",
        description=(
            "Rows outside the k clusters of a minimum size join the most similar one (`assign`) or become `outliers`. "
            "`keep` is the textbook result, with its tiny clusters."
        ),
    )

    def f_at(self, theta: float) -> float:
        return F_FORMS[self.f](theta) if isinstance(self.f, str) else self.f

    def exponent(self, theta: float) -> float:
        """h at this θ: a cluster of n rows is expected to have n^h links."""
        return H_FORMS[self.h](self.f_at(theta), self.c) if isinstance(self.h, str) else self.h

    def allows(self, theta: float) -> bool:
        """Whether goodness can be computed at this θ."""
        return LEAST_H < self.exponent(theta) <= LARGEST_H

    @model_validator(mode="after")
    def _expected_links_grow(self) -> Self:
        for theta in self.thetas:
            if not self.allows(theta):
                raise self._exponent_error(theta)
        if self.theta == "auto" and not any(self.allows(theta) for theta in PROBED_THETAS):
            raise self._exponent_error(theta=0.5)
        return self

    def _exponent_error(self, theta: float) -> InvalidInput:
        return InvalidInput(
            f"h is {self.exponent(theta):g} at θ = {theta:g}, and must be above 1 and at most {LARGEST_H}: "
            "goodness divides by (a+b)^h - a^h - b^h, which is not positive for h ≤ 1. Change h, f or θ."
        )


class QRock(Neighbours):
    """The connected components of ROCK's neighbour graph. With automatic θ, small ones join the most similar."""

    about = About(
        suits="Categorical tables whose groups do not touch.", source="Dutta, Mahanta and Pujari 2005", finds_k=True
    )
    name: Literal["qrock"] = "qrock"

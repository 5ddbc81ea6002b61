"""The specs of ROCK and QROCK."""

import math
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from rowkin.errors import InvalidInput, unknown
from rowkin.specs.algorithm import About, AlgorithmSpec


def standard_f(theta: float) -> float:
    return (1 - theta) / (1 + theta)


F_FORMS: dict[str, Callable[[float], float]] = {
    "(1-theta)/(1+theta)": standard_f,
    "1-theta": lambda theta: 1 - theta,
    "1-log2(1+theta)": lambda theta: 1 - math.log2(1 + theta),
    "1+log2(1+theta)": lambda theta: 1 + math.log2(1 + theta),
    "1+theta": lambda theta: 1 + theta,
    "1": lambda _: 1,
}
H_FORMS: dict[str, Callable[[float, float], float]] = {
    "1+2f": lambda f, _: 1 + 2 * f,
    "c*f": lambda f, c: c * f,
    "1+f": lambda f, _: 1 + f,
    "1+f^2": lambda f, _: 1 + f**2,
    "1+2f^2": lambda f, _: 1 + 2 * f**2,
}
LARGEST_H = 20
MOST_ROWS = 60_000


def _named(what: str, forms: dict[str, Any]) -> BeforeValidator:
    def check(given: Any) -> Any:
        if isinstance(given, str) and given.replace(" ", "") not in forms:
            raise unknown(f"form of {what} named", given, forms)
        return given.replace(" ", "") if isinstance(given, str) else given

    return BeforeValidator(check)


def _similarities(given: Any) -> Any:
    listed = given if isinstance(given, list) else [given]
    if given != "auto" and not (
        0 < len(listed) <= 50 and all(isinstance(one, int | float) and 0 <= one <= 1 for one in listed)
    ):
        raise InvalidInput('θ is a similarity: give a number from 0 to 1, a list of up to 50 of them, or "auto".')
    return given


Similarity = Annotated[float, Field(ge=0, le=1)]


class Neighbours(AlgorithmSpec):
    theta: Annotated[Literal["auto"] | Similarity | list[Similarity], BeforeValidator(_similarities)] = Field(
        default="auto", description="The Jaccard similarity from which rows are neighbours. A list is swept."
    )
    missing: Literal["category", "ignore"] = Field(
        default="category", description="A gap is a value of its own (P-ROCK), or no item (Guha et al., R's cba)."
    )
    sample_rows: int | None = Field(
        default=None,
        ge=2,
        le=MOST_ROWS,
        description="By default all rows, up to 60,000 with a given θ and 10,000 with `auto`; past that, 8,000.",
    )

    @property
    def thetas(self) -> list[float]:
        return [] if isinstance(self.theta, str) else self.theta if isinstance(self.theta, list) else [self.theta]


class Rock(Neighbours):
    """Merges the clusters whose rows share the most neighbours. Numbers are binned."""

    about = About("Categorical tables and market baskets.", "Guha, Rastogi and Shim 2000; P-ROCK", finds_k=True)
    name: Literal["rock"] = "rock"
    f: Annotated[Literal[tuple(F_FORMS)] | Annotated[float, Field(ge=0, le=10)], _named("f", F_FORMS)] = Field(  # type: ignore[valid-type]
        default="(1-theta)/(1+theta)", description="A row in a cluster of n has about n^f neighbours there."
    )
    h: Annotated[Literal[tuple(H_FORMS)] | float, _named("h", H_FORMS)] = Field(  # type: ignore[valid-type]
        default="1+2f", description="A cluster of n has about n^h links. It must be above 1."
    )
    c: float = Field(default=3, gt=0, description="The factor in `c*f`.")
    goodness: Literal["standard", "links"] = Field(default="standard", description="`links` is the raw count.")
    self_neighbour: bool = Field(default=True, description="True in P-ROCK, false in R's cba.")
    leftovers: Literal["assign", "outliers", "keep"] = Field(
        default="assign", description="Rows outside the k real clusters. `keep` is the textbook result, with crumbs."
    )

    def f_at(self, theta: float) -> float:
        return F_FORMS[self.f](theta) if isinstance(self.f, str) else self.f

    def exponent(self, theta: float) -> float:
        return H_FORMS[self.h](self.f_at(theta), self.c) if isinstance(self.h, str) else self.h

    def allows(self, theta: float) -> bool:
        return 1 + 1e-9 < self.exponent(theta) <= LARGEST_H

    @model_validator(mode="after")
    def _expected_links_grow(self) -> Self:
        refused = [theta for theta in self.thetas if not self.allows(theta)]
        if refused or (self.theta == "auto" and not any(self.allows(step / 20) for step in range(1, 20))):
            theta = refused[0] if refused else 0.5
            raise InvalidInput(
                f"h is {self.exponent(theta):g} at θ = {theta:g}, and must be above 1 and at most {LARGEST_H}: "
                "goodness divides by (a+b)^h - a^h - b^h, which is not positive for h ≤ 1. Change h, f or θ."
            )
        return self


class QRock(Neighbours):
    """The connected components of ROCK's neighbour graph. With automatic θ, small ones join the most similar."""

    about = About("Categorical tables whose groups do not touch.", "Dutta, Mahanta and Pujari 2005", finds_k=True)
    name: Literal["qrock"] = "qrock"

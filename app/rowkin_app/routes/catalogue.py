"""The registries of algorithms and indices, as users read them."""

import inspect
from collections.abc import Sequence
from functools import cache
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from rowkin.specs.algorithms import ALGORITHMS
from rowkin.specs.base import Spec
from rowkin.specs.indices import INDICES
from rowkin_app.routes.base import BoundedRoute
from rowkin_app.service import Page, Paging, Workspace

router = APIRouter(prefix="/v1", tags=["catalogue"], route_class=BoundedRoute)


class Entry(BaseModel):
    name: str
    suits: str
    parameters: dict[str, Any] = Field(description="The JSON Schema of each.")
    source: str


class AlgorithmEntry(Entry):
    description: str
    finds_k: bool = Field(description="Whether `k` may be left out.")


class IndexEntry(Entry):
    measures: str
    direction: str = Field(description="Which values are better.")
    chooses: str = Field(description="Its rule for choosing k.")
    misleads: str
    departs: str = Field(description="Where rowkin departs from the source.")


class AlgorithmPage(Page[AlgorithmEntry]):
    pass


class IndexPage(Page[IndexEntry]):
    pass


# The tables that an index suits, by what it needs or else by its family.
_SUITS = {
    "pairwise": "Any table, in the job's distance.",
    "centroid": "Numeric tables; categories count as one-hot columns.",
    "categorical": "Categorical tables and baskets; numbers are binned.",
    "truth": "Tables with known classes.",
    "memberships": "Results of fuzzy_cmeans and mixture.",
    "likelihood": "Results of mixture.",
    "algorithms": "Sweeps of several algorithms.",
}


@cache
def algorithm_entries() -> list[AlgorithmEntry]:
    return [
        AlgorithmEntry(
            name=name, description=inspect.getdoc(spec) or "", parameters=_parameters(spec), **vars(spec.about)
        )
        for name, spec in ALGORITHMS.items()
    ]


@cache
def index_entries() -> list[IndexEntry]:
    return [
        IndexEntry(
            **vars(index),
            suits=_SUITS[index.needs or index.family],
            chooses=index.rule,
            parameters=_parameters(index.options),
        )
        for index in INDICES.values()
    ]


@router.get("/algorithms")
def list_algorithms(paging: Paging, _: Workspace) -> AlgorithmPage:
    return AlgorithmPage(**_page(algorithm_entries(), paging))


@router.get("/indices")
def list_indices(paging: Paging, _: Workspace) -> IndexPage:
    return IndexPage(**_page(index_entries(), paging))


def _parameters(spec: type[Spec] | None) -> dict[str, Any]:
    """The JSON Schema of each field but `name`, which only selects the method."""
    properties = spec.model_json_schema()["properties"] if spec else {}
    return {name: schema for name, schema in properties.items() if name != "name"}


def _page(entries: Sequence[Entry], paging: Paging) -> dict[str, Any]:
    """The fields of a `Page`. A token is the last name seen, and an unknown one gives the first page."""
    names = [entry.name for entry in entries]
    start = names.index(paging.token) + 1 if paging.token in names else 0
    stop = start + paging.size
    next_token = names[stop - 1] if stop < len(entries) else None
    return {"items": entries[start:stop], "next_page_token": next_token}

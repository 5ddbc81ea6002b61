"""Checks a job request against its datasets and the limits before it is queued."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from rowkin.errors import InvalidInput, TooLarge, unknown
from rowkin.features.columns import Column
from rowkin.features.source import width_of
from rowkin.jobs.checks import check, check_k
from rowkin.specs import jobs as specs
from rowkin.specs.features import FeatureKinds
from rowkin_store import clusterings, datasets
from rowkin_store.datasets import Dataset, StoredDataset
from rowkin_store.jobs import Queue
from rowkin_store.requests import AnyRequest, AssignJob, GenerateJob, StudyJob, dataset_ids, earlier_clustering_id
from rowkin_store.settings import Settings
from rowkin_store.store import Store

# A job's cost is counted in cells, so that it can be compared with the setting `long_job_cells`.
TYPICAL_CANDIDATES = 14
"""A job with up to this many candidates costs each cell once, and one with more costs in proportion."""
STUDY_OVERHEAD_CELLS = 100_000
"""Added for each table of a study, since even a tiny one takes a whole sweep."""
ASSUMED_ALGORITHMS = 3
"""In a sweep that leaves the choice of algorithms to rowkin."""

# The memory that a job needs for each row, whatever the table's width.
ROW_BYTES = 48
ROW_BYTES_PER_CANDIDATE = 3

GENERATED_CELL_BYTES = 8
READABLE_CELLS = 200_000
"""The most that checking one request may read. What only more rows could show is left for the job to find."""


@dataclass(frozen=True)
class Admission:
    inputs: list[str]
    """The ids of the datasets that the job depends on."""
    queue: Queue


def admit(store: Store, workspace: str, request: AnyRequest) -> Admission:
    """Sort a request into the short or the long queue. Raises `InvalidInput` or `Refusal` for one that cannot run."""
    inputs = dataset_ids(request)
    with store.database.reading() as connection:
        datasets.check_listed(connection, workspace, inputs, store.settings.max_profile_bytes)

    @lru_cache(maxsize=1)  # A study's profiles are read one at a time.
    def dataset_of(dataset_id: str) -> StoredDataset:
        with store.database.reading() as connection:
            return datasets.get(connection, workspace, dataset_id)

    earlier_id = earlier_clustering_id(request)
    if earlier_id:
        with store.database.reading() as connection:
            earlier = clusterings.locate(connection, workspace, earlier_id)
            is_assign = isinstance(request, AssignJob)
            fit_id = datasets.fit_id(connection, earlier) if is_assign else earlier.dataset_id
        kinds = json.loads(earlier.columns)
        for dataset_id in inputs:
            fitted_on = dataset_of(fit_id)
            dataset = dataset_of(dataset_id)
            columns = dataset.columns_read_as(fitted_on, kinds) if is_assign else dataset.columns
            _check_features_of_earlier(kinds, fitted_on, columns)
        inputs.append(fit_id)
    with store.database.checking_on_failure(lambda connection: datasets.profile_sizes(connection, workspace, inputs)):
        cells = _check_and_cost(store, request, dataset_of)
    return Admission(inputs, queue="long" if cells >= store.settings.long_job_cells else "short")


def _check_and_cost(store: Store, request: AnyRequest, dataset_of: Callable[[str], StoredDataset]) -> float:
    """Check what is particular to the kind of job, and return its cost in cells."""
    if isinstance(request, GenerateJob):
        return _check_generation(request, store.settings)
    if isinstance(request, StudyJob):
        readable_cells = READABLE_CELLS // len(request.datasets)
        return sum(
            _check_table_job(store, request.sweep_of(table), dataset_of(table.dataset_id), readable_cells)
            + STUDY_OVERHEAD_CELLS
            for table in request.datasets
        )
    if isinstance(request, specs.TableJob):
        return _check_table_job(store, request, dataset_of(request.dataset_id), READABLE_CELLS)
    return sum(table.source(store.blobs).cells for table in map(dataset_of, dataset_ids(request)))


def _check_generation(request: GenerateJob, limits: Settings) -> int:
    """Return the cells of the table to be made."""
    columns = sum(request.shape)
    cells = request.rows * max(1, columns)
    if GENERATED_CELL_BYTES * cells > limits.max_upload_bytes or columns >= limits.max_columns:
        raise TooLarge("That table would be larger than an upload may be. Ask for fewer rows or columns.")
    return cells


def _check_table_job(store: Store, spec: specs.TableJob, dataset: StoredDataset, readable_cells: int) -> float:
    """Return the job's cost in cells."""
    source = dataset.source(store.blobs)
    kinds = check(spec, source)
    check_k(spec, source, kinds, readable_cells)
    candidates = _expected_candidates(spec)
    _check_levels(dataset, kinds, store.settings)
    _check_counts(_largest_k(spec), candidates, store.settings)
    _check_memory(dataset.rows, candidates, store.settings)
    cost_per_row = width_of(dataset.columns, kinds) * max(1, candidates / TYPICAL_CANDIDATES)
    return dataset.rows * cost_per_row


def _largest_k(spec: specs.TableJob) -> int:
    """The most clusters that the job asks for, or 0 if it names no number."""
    if isinstance(spec, specs.Sweep):
        return spec.k.max
    if isinstance(spec, specs.Cluster) and spec.k is not None:
        return spec.k
    return 0


def _expected_candidates(spec: specs.TableJob) -> int:
    if isinstance(spec, specs.Sweep):
        algorithms = len(spec.algorithms) if spec.algorithms else ASSUMED_ALGORITHMS
        return algorithms * (spec.k.max - spec.k.min + 1)
    if isinstance(spec, specs.Validate):
        return len(spec.labels)
    return 1


def _check_levels(dataset: Dataset, kinds: FeatureKinds, limits: Settings) -> None:
    for column in dataset.columns:
        if kinds.get(column.name) in ("categorical", "ordinal") and column.distinct > limits.max_levels:
            raise TooLarge(f"Column {column.name!r} has over {limits.max_levels:,} different values. Exclude it.")


def _check_counts(k: int, candidates: int, limits: Settings) -> None:
    if k > limits.max_k:
        raise TooLarge(f"k is {k}, and the limit is {limits.max_k}. Ask for fewer clusters.")
    if candidates > limits.max_candidates:
        raise TooLarge(
            f"That is {candidates:,} candidates; the limit is {limits.max_candidates:,}. Narrow the range of k."
        )


def _check_memory(rows: int, candidates: int, limits: Settings) -> None:
    needed = rows * (ROW_BYTES + ROW_BYTES_PER_CANDIDATE * candidates)
    if needed > limits.max_job_bytes:
        affordable = (limits.max_job_bytes // rows - ROW_BYTES) // ROW_BYTES_PER_CANDIDATE
        advice = f"Ask for at most {affordable} candidates" if affordable > 0 else "Upload fewer rows"
        raise TooLarge(f"The labels alone need {needed / 2**20:,.0f} MiB, more than a job may use. {advice}.")


def _check_features_of_earlier(kinds: FeatureKinds, fitted_on: Dataset, columns: list[Column]) -> None:
    """The `columns` must have each of an earlier clustering's features, in a form that can be read as they were."""
    old = {column.name: column for column in fitted_on.columns}
    new = {column.name: column for column in columns}
    for name, kind in kinds.items():
        if name not in new:
            raise InvalidInput(f"The clustering needs the column {name!r}. {unknown('column', name, new)}")
        if not _can_stand_in(new[name], old[name], kind):
            raise InvalidInput(f"Column {name!r} holds {new[name].holds} here, but held {old[name].holds} in the fit.")
        if new[name].distinct and new[name].width != old[name].width:
            raise InvalidInput(
                f"The vectors in {name!r} have {new[name].width:,} numbers here, but {old[name].width:,} in the fit."
            )
        if new[name].duration and not old[name].duration:
            raise InvalidInput(
                f"Column {name!r} holds durations here, but held numbers of an unknown unit in the fit. "
                "Give numbers in that unit, or upload the fit's table with durations and fit it again."
            )


def _can_stand_in(new: Column, old: Column, kind: str) -> bool:
    """Whether `new` can be read as the feature of this kind that `old` was."""
    if new.holds == old.holds or new.distinct == 0:
        return True
    if kind == "categorical":
        return new.holds in ("numbers", "text")
    return kind == "ordinal" and new.holds == "numbers"

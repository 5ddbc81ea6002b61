"""Holds a job request against its datasets and the limits before it is queued."""

import json
from dataclasses import dataclass

from rowkin.errors import InvalidInput, TooLarge, unknown
from rowkin.jobs.checks import check, check_k
from rowkin.specs import jobs as specs
from rowkin_store import clusterings, datasets
from rowkin_store.requests import AnyRequest, GenerateJob, Labelled, OnDataset, StudyJob, earlier_id
from rowkin_store.settings import Settings
from rowkin_store.store import Store


@dataclass(frozen=True)
class Admission:
    inputs: list[str]
    queue: str


def admit(store: Store, workspace: str, request: AnyRequest) -> Admission:
    """Refuse what cannot run, and sort the rest into short and long jobs."""
    limits, inputs, cells = store.settings, [], 0.0
    parts = request.datasets if isinstance(request, StudyJob) else [request] if isinstance(request, OnDataset) else []
    with store.database.reading() as connection:
        read = [datasets.get(connection, workspace, part.dataset_id) for part in parts]
        if clustering_id := earlier_id(request):
            earlier = clusterings.locate(connection, workspace, clustering_id)
            inputs.append(earlier.dataset_id)
            for dataset in read:
                _check_columns(
                    json.loads(earlier.columns), datasets.get(connection, workspace, earlier.dataset_id), dataset
                )
    for part, dataset in zip(parts, read, strict=True):
        spec = request.sweep_of(part) if isinstance(request, StudyJob) and isinstance(part, Labelled) else request
        work = float(len(dataset.columns))
        if isinstance(spec, specs.TableJob):
            kinds = check(spec, source := dataset.source(store.blobs))
            check_k(spec, source, kinds)
            work = len(kinds) * max(1, _check_limits(spec, dataset, kinds, limits) / 14)
        cells += dataset.rows * work + 100_000 * isinstance(request, StudyJob)
    if isinstance(request, GenerateJob):
        cells = request.rows * max(1, sum(request.shape))
        if 8 * cells > limits.max_upload_bytes or sum(request.shape) >= limits.max_columns:
            raise TooLarge("That table would be larger than an upload may be. Ask for fewer rows or columns.")
    return Admission(
        [*inputs, *(dataset.id for dataset in read)], "long" if cells >= limits.long_job_cells else "short"
    )


def _check_columns(kinds: dict[str, str], fitted_on: datasets.Dataset, dataset: datasets.Dataset) -> None:
    """The dataset must have each of an earlier clustering's features, in a form that can be read as they were."""
    old, new = ({column.name: column for column in one.columns} for one in (fitted_on, dataset))
    for name, kind in kinds.items():
        if name not in new:
            raise InvalidInput(f"The clustering needs the column {name!r}. {unknown('column', name, new)}")
        is_code = kind in ("categorical", "ordinal") and new[name].holds == "numbers"
        if (
            new[name].holds != old[name].holds
            and new[name].distinct
            and not is_code
            and (kind, new[name].holds) != ("categorical", "text")
        ):
            raise InvalidInput(f"Column {name!r} holds {new[name].holds} here, but held {old[name].holds} in the fit.")


def _check_limits(request: specs.TableJob, dataset: datasets.Dataset, kinds: dict[str, str], limits: Settings) -> int:
    """Returns about how many candidates the job makes."""
    for column in dataset.columns:
        if kinds.get(column.name) in ("categorical", "ordinal") and column.distinct > limits.max_levels:
            raise TooLarge(f"Column {column.name!r} has over {limits.max_levels:,} different values. Exclude it.")
    k, candidates = 0, 1
    if isinstance(request, specs.Sweep):
        k, candidates = request.k.max, (request.k.max - request.k.min + 1) * len(request.algorithms or range(3))
    elif isinstance(request, specs.Cluster):
        k = request.k or 0
    elif isinstance(request, specs.Validate):
        candidates = len(request.labels)
    if k > limits.max_k:
        raise TooLarge(f"k is {k}, and the limit is {limits.max_k}. Ask for fewer clusters.")
    if candidates > limits.max_candidates:
        raise TooLarge(
            f"That is {candidates:,} candidates; the limit is {limits.max_candidates:,}. Narrow the range of k."
        )
    needed = dataset.rows * (48 + 3 * candidates)
    if needed > limits.max_job_bytes:
        fitting = (limits.max_job_bytes // dataset.rows - 48) // 3
        advice = f"Ask for at most {fitting} candidates" if fitting > 0 else "Upload fewer rows"
        raise TooLarge(f"The labels alone need {needed / 2**20:,.0f} MiB, more than a job may use. {advice}.")
    return candidates

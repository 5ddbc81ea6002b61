"""What each kind of job does inside the compute process."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from pathlib import Path

import pyarrow as pa

from rowkin import pipeline
from rowkin.clusterings.clustering import Clustering
from rowkin.clusterings.earlier import Earlier
from rowkin.errors import TooLarge
from rowkin.host import Host
from rowkin.jobs.assign import assign
from rowkin.jobs.generate import generate
from rowkin.jobs.stability import measure_stability
from rowkin.models.format import read_predictors, write_predictors
from rowkin.results import Result
from rowkin_store import clusterings, datasets, uploads
from rowkin_store.blobs import Blobs
from rowkin_store.reading.ingest import ingest
from rowkin_store.reading.options import ReadOptions
from rowkin_store.requests import AssignJob, GenerateJob, StabilityJob, StudyJob, earlier_clustering_id, parse_request
from rowkin_store.settings import Settings
from rowkin_workers.orders import Answer, GeneratedDataset, Order, piece_path

MAX_RESULT_BYTES = 2**24


def perform(current: Callable[[], Order], host: Host, blobs: Blobs, settings: Settings) -> Answer:
    """Run the job, write its blobs, and return what its supervisor is to commit.

    A spread job ends under another order than it began with, so `current` gives the one in force.
    """
    order = current()
    request = parse_request(order.request)
    if isinstance(request, GenerateJob):
        return _generate_dataset(request, order, host, blobs, settings)
    if isinstance(request, StudyJob):
        return _study(request, order, host, blobs)
    if isinstance(request, StabilityJob):
        result = measure_stability(_earlier(order, blobs), request.resamples, request.seed, host)
        return Answer(result=result.model_dump_json())

    dataset = order.dataset(request.dataset_id)
    if isinstance(request, AssignJob):
        earlier = _earlier(order, blobs)
        fit = order.dataset(datasets.fit_id_among(order.datasets, dataset.id))
        outcome = assign(dataset.source_read_as(fit, earlier.predictor.encoder.kinds, blobs), earlier, host)
    else:
        align_to = _earlier(order, blobs) if order.earlier else None
        outcome = pipeline.run(dataset.source(blobs), request, host, align_to)
    result_json = _as_json(outcome.result)
    if outcome.clusterings:
        host.progress(0.97, "saving")
        _write_blobs(outcome.clusterings, blobs, current().prefix)
    earlier_id = earlier_clustering_id(request)
    rows = clusterings.as_rows(outcome.clusterings, order.workspace, order.job_id, request.dataset_id, earlier_id)
    return _answer_in_pieces(result_json, rows, blobs, current().prefix)


def _as_json(result: Result) -> str:
    text = result.model_dump_json()
    if len(text) > MAX_RESULT_BYTES:
        raise TooLarge(f"The result is over the limit of {MAX_RESULT_BYTES:,} bytes. Ask for fewer candidates.")
    return text


def _answer_in_pieces(result: str, rows: clusterings.Rows, blobs: Blobs, prefix: str) -> Answer:
    """The supervisor may be in the API's process, so it is given no more than one piece of the rows at a time."""
    pieces = clusterings.in_pieces(rows)
    latest = next(pieces, b"{}")
    stored = 0
    for piece in pieces:
        blobs.put(piece_path(prefix, stored), latest)
        stored += 1
        latest = piece
    return Answer(result=result, rows=latest.decode(), stored_pieces=stored)


def _write_blobs(made: list[Clustering], blobs: Blobs, prefix: str) -> None:
    clusterings.write_labels(blobs, prefix, [clustering.row_values for clustering in made])
    predictors = write_predictors([clustering.predictor for clustering in made])
    blobs.put(f"{prefix}/{clusterings.MODELS}", predictors)


def _earlier(order: Order, blobs: Blobs) -> Earlier:
    stored = order.earlier
    assert stored is not None
    predictors = read_predictors(blobs.get(f"{stored.prefix}/{clusterings.MODELS}"))
    return Earlier(predictors[stored.position], stored.algorithm, stored.variant, stored.names, stored.sizes)


def _study(request: StudyJob, order: Order, host: Host, blobs: Blobs) -> Answer:
    from rowkin.jobs.study import study  # Loads scipy.stats, which is slow and no other job needs.

    tables = []
    for labelled in request.datasets:
        dataset = order.dataset(labelled.dataset_id)
        tables.append((dataset.name, partial(dataset.source, blobs), request.sweep_of(labelled)))
    report = study(tables, request.tune_sledgeh, host)
    return Answer(result=_as_json(Result(study=report)))


def _generate_dataset(request: GenerateJob, order: Order, host: Host, blobs: Blobs, settings: Settings) -> Answer:
    """The table is read as an upload would be, so it gets the same profile."""
    host.progress(0.1, "generating")
    with uploads.scratch(settings) as folder:
        generated = Path(folder, "generated")
        table = Path(folder, "table")
        _write_stream(generate(request), generated)
        host.progress(0.5, "profiling")
        ingested = ingest(generated, table, ReadOptions(), settings.read_limits)
        datasets.store_files(blobs, order.prefix, table, [])
    dataset_id = f"ds{order.job_id.removeprefix('job')}"
    result = Result(dataset_id=dataset_id)
    return Answer(result=result.model_dump_json(), dataset=GeneratedDataset(dataset_id, request.generator, ingested))


def _write_stream(batches: Iterable[pa.RecordBatch], path: Path) -> None:
    remaining = iter(batches)
    first = next(remaining)
    with pa.ipc.new_stream(path, first.schema) as writer:
        for batch in chain([first], remaining):
            writer.write(batch)

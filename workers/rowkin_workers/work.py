"""What each kind of job does inside the compute process."""

from collections.abc import Callable
from functools import partial
from itertools import chain
from pathlib import Path

import pyarrow as pa

from rowkin import pipeline, reuse
from rowkin.generators import generate
from rowkin.host import Host
from rowkin.results import Result
from rowkin.reuse.assign import assign
from rowkin.selection.stability import stability
from rowkin.stored import pack, unpack
from rowkin_store import clusterings, datasets, uploads
from rowkin_store.blobs import Blobs
from rowkin_store.reading.ingest import ingest
from rowkin_store.reading.options import ReadOptions
from rowkin_store.requests import AssignJob, GenerateJob, StabilityJob, StudyJob, parse_request
from rowkin_store.settings import Settings
from rowkin_workers.orders import Answer, Order

STABILITY_ROWS = 3000


def perform(current: Callable[[], Order], host: Host, blobs: Blobs, settings: Settings) -> Answer:
    """A spread job ends under another order than it began with, so `current` gives the one in force."""
    order = current()
    request, earlier = parse_request(order.request), _earlier(order, blobs)
    if isinstance(request, GenerateJob):
        return _generated(request, order, host, blobs, settings)
    if isinstance(request, StudyJob):
        from rowkin.study import study  # Loads scipy.stats.

        read = [order.datasets[one.dataset_id] for one in request.datasets]
        tables = [
            (dataset.name, partial(dataset.source, blobs), request.sweep_of(one))
            for one, dataset in zip(request.datasets, read, strict=True)
        ]
        return Answer(result=Result(study=study(tables, request.tune_sledgeh, host)).model_dump_json())
    if isinstance(request, StabilityJob):
        assert earlier
        host.progress(0.1, "resampling")
        measured = stability(earlier.fitted, request.resamples, STABILITY_ROWS, request.seed, host)
        return Answer(result=Result(stability=measured).model_dump_json())

    source = order.datasets[request.dataset_id].source(blobs)
    if isinstance(request, AssignJob):
        assert earlier
        outcome = assign(source, earlier, host)
    else:
        outcome = pipeline.run(source, request, host, earlier)
    if found := outcome.clusterings:
        host.progress(0.97, "saving")
        clusterings.write_labels(blobs, current().prefix, [one.row_values for one in found])
        blobs.put(f"{current().prefix}/{clusterings.MODELS}", pack([one.fitted for one in found]))
    rows = clusterings.as_rows(found, order.workspace, order.job_id, request.dataset_id)
    return Answer.model_construct(result=outcome.result.model_dump_json(), rows=rows)


def _earlier(order: Order, blobs: Blobs) -> reuse.Earlier | None:
    if (one := order.earlier) is None:
        return None
    fitted = unpack(blobs.get(f"{one.prefix}/{clusterings.MODELS}"))[one.position]
    return reuse.Earlier(fitted, one.algorithm, one.variant, one.names, one.sizes)


def _generated(request: GenerateJob, order: Order, host: Host, blobs: Blobs, settings: Settings) -> Answer:
    """The table is read as an upload would be, so it gets the same profile."""
    host.progress(0.1, "generating")
    with uploads.scratch(settings) as folder:
        made, table, batches = Path(folder, "made"), Path(folder, "table"), iter(generate(request))
        with pa.ipc.new_stream(made, (first := next(batches)).schema) as writer:
            for batch in chain([first], batches):
                writer.write(batch)
        host.progress(0.5, "profiling")
        read = ingest(made, table, ReadOptions(), settings.read_limits)
        datasets.store_files(blobs, order.prefix, table, [])
    dataset_id = f"ds{order.job_id.removeprefix('job')}"
    return Answer(result=Result(dataset_id=dataset_id).model_dump_json(), dataset=(dataset_id, request.generator, read))

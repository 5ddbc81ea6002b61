"""A Python client of the HTTP API. Replies are the API's JSON, as dictionaries."""

import io
import json
import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from functools import partial
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

import httpx

if TYPE_CHECKING:
    import pyarrow as pa

Json = dict[str, Any]
FINAL = ("succeeded", "failed", "cancelled")
RECONNECT_SECONDS = 60
"""How long a client that is waiting for a job keeps trying a service that does not answer."""
POLL_SECONDS = 20
"""How long one request waits for a job. Proxies and load balancers give up after 30 or 60."""
BUSY_SECONDS = 120
"""How long a request is repeated while the service answers with `Retry-After`."""
ASSIGN_ROWS = 1000
"""The most rows that the service places in one request."""
ASSIGN_BYTES = 2**22
"""Of the rows in one request, which is half of what a service takes by default. Vectors make rows long."""


class RowkinError(Exception):
    """`problem` is the service's RFC 9457 object, where it sent one."""

    def __init__(self, detail: str, problem: Json | None = None) -> None:
        super().__init__(detail)
        self.problem = problem or {}


class Refused(RowkinError):
    """The file or the request is invalid, or over a limit."""


class Unauthorized(RowkinError):
    """The key is missing, wrong or revoked."""


class NotFound(RowkinError):
    """No such id in this workspace."""


class Unavailable(RowkinError):
    """The service cannot be reached, or cannot serve now."""


class JobFailed(RowkinError):
    """The job failed or was cancelled."""


class Client:
    """A connection to a service. Close it, or use it in a `with` block.

    Where a method takes a dataset, a job or a clustering, give its id or the dictionary that the service sent.
    """

    def __init__(self, url: str = "http://127.0.0.1:8000", key: str | None = None) -> None:
        """The key defaults to the environment's `ROWKIN_KEY`."""
        key = key or os.environ.get("ROWKIN_KEY")
        is_local = httpx.URL(url).host in ("127.0.0.1", "localhost", "::1")
        self._http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(3600, connect=10),
            verify=httpx.create_ssl_context(),  # Follows $SSL_CERT_FILE, even without `trust_env`.
            trust_env=not is_local,  # A proxy from the environment could not reach this machine's service.
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def upload(self, table: Any, **options: Any) -> Json:
        """Upload a file by its path, or a pandas, Polars or Arrow table. Options are the route's query parameters."""
        if isinstance(table, str | os.PathLike):
            path = Path(table)
            with path.open("rb") as file:
                return self.call("POST", "/v1/datasets", content=file, params={"name": path.stem} | options).json()
        import pyarrow.parquet as pq

        from rowkin.features.source import as_table

        buffer = io.BytesIO()
        pq.write_table(as_table(table), buffer)
        return self.call("POST", "/v1/datasets", content=buffer.getvalue(), params=options).json()

    def submit(self, dataset: Json | str | None, kind: str = "sweep", **spec: Any) -> Json:
        """Queue a job with the fields in `spec`, and return it at once. Some kinds take None for the dataset."""
        body = {"kind": kind}
        if dataset:
            body["dataset_id"] = _id(dataset)
        body |= spec
        return self.call("POST", "/v1/jobs", json=body, headers={"Idempotency-Key": str(uuid.uuid4())}).json()

    def run(self, dataset: Json | str | None, kind: str = "sweep", progress: bool = False, **spec: Any) -> Json:
        """Submit a job and return it once it has succeeded."""
        return self.wait(self.submit(dataset, kind, **spec), progress)

    def wait(self, job: Json | str, progress: bool = False) -> Json:
        """Return the job once it has succeeded, with a progress bar if asked. Raises `JobFailed` otherwise."""
        if progress:
            from rowkin_app.terminal import show_progress

            show_progress(self.events(job))
        read = partial(self.call, "GET", f"/v1/jobs/{_id(job)}", headers={"Prefer": f"wait={POLL_SECONDS}"})
        latest = _with_retries(read).json()
        while latest["status"] not in FINAL:
            latest = _with_retries(read).json()
        if latest["status"] != "succeeded":
            problem = latest["error"]
            raise JobFailed(problem["detail"] if problem else "The job was cancelled.", problem)
        return latest

    def events(self, job: Json | str) -> Iterator[tuple[str, Json]]:
        """Each event's name and data until the job ends. A broken stream is resumed where it stopped."""
        path = f"/v1/jobs/{_id(job)}/events"
        last_id = "0"
        while True:
            reply = _with_retries(partial(self.call, "GET", path, stream=True, headers={"Last-Event-ID": last_id}))
            try:
                for event in _server_sent_events(reply.iter_lines()):
                    last_id = event["id"]
                    data = json.loads(event["data"])
                    yield event["event"], data
                    if event["event"] == "status" and data["status"] in FINAL:
                        return
            except httpx.TransportError:
                pass
            finally:
                reply.close()
            time.sleep(0.2)

    def cancel(self, job: Json | str) -> Json:
        """Stop the job unless it has ended, and return it."""
        return self.call("POST", f"/v1/jobs/{_id(job)}/cancel").json()

    def clustering(self, clustering: Json | str) -> Json:
        """Return a clustering. Give its id, a candidate, a sweep for its best, or a job with one candidate."""
        return self.call("GET", _path(clustering)).json()

    def rename(self, clustering: Json | str, cluster: int, name: str) -> Json:
        """Name the cluster of this number, and return the clustering."""
        return self.call("PATCH", f"{_path(clustering)}/clusters/{cluster}", json={"name": name}).json()

    def labels(self, clustering: Json | str, columns: Iterable[str] = (), names: bool = False) -> pa.Table:
        """Each dataset row's cluster, with the dataset's `columns` and, if `names` is set, the cluster's name."""
        import pyarrow.parquet as pq

        options = {"format": "parquet", "columns": list(columns), "names": names}
        reply = self.call("GET", f"{_path(clustering)}/labels", params=options)
        return pq.read_table(io.BytesIO(reply.content))

    def assign(self, clustering: Json | str, rows: Any) -> list[Json]:
        """Place a list of dictionaries or a table. For very many rows, upload them and run an `assign` job."""
        path = f"{_path(clustering)}/assign"
        assignments = []
        for body in _assign_bodies(_as_records(rows)):
            reply = self.call("POST", path, content=body, headers={"Content-Type": "application/json"})
            assignments += reply.json()["assignments"]
        return assignments

    def download(self, path: str, target: str | os.PathLike[str], **params: Any) -> None:
        """Stream a route, such as a job's report, into a file."""
        reply = self.call("GET", path, stream=True, params=params)
        try:
            with Path(target).open("wb") as file:
                file.writelines(reply.iter_bytes())
        finally:
            reply.close()

    def call(self, method: str, path: str, stream: bool = False, **options: Any) -> httpx.Response:
        """Call any route, with httpx's request options. Raises a `RowkinError` unless it succeeds.

        A service that is too busy says when to come back, and the request is then sent again.
        """
        deadline = time.monotonic() + BUSY_SECONDS
        rewind = _rewinder(options.get("content"))
        while True:
            reply = self._send(method, path, stream, options)
            if reply.is_success:
                return reply
            error = _error_from(reply)
            pause = _retry_after(reply)
            if pause is None or rewind is None or time.monotonic() + pause > deadline:
                raise error
            time.sleep(pause)
            rewind()

    def _send(self, method: str, path: str, stream: bool, options: Json) -> httpx.Response:
        try:
            return self._http.send(self._http.build_request(method, path, **options), stream=stream)
        except httpx.TransportError as error:
            raise Unavailable(f"{self._http.base_url} does not answer ({error}). Is `rowkin serve` running?") from error


def _retry_after(reply: httpx.Response) -> int | None:
    """The seconds after which a request that was turned away may be sent again."""
    seconds = reply.headers.get("Retry-After", "")
    return int(seconds) if reply.status_code in (429, 503) and seconds.isdecimal() else None


def _rewinder(content: Any) -> Callable[[], object] | None:
    """What makes a request's body ready to be sent again, or None if it can be read only once."""
    if content is None or isinstance(content, str | bytes):
        return lambda: None
    if isinstance(content, io.IOBase) and content.seekable():
        return partial(content.seek, content.tell())
    return None


def _error_from(reply: httpx.Response) -> RowkinError:
    reply.read()
    problem = reply.json() if "problem+json" in reply.headers.get("content-type", "") else {}
    detail = problem.get("detail", f"The server answered {reply.status_code}.")
    if reply.status_code in (401, 403):
        return Unauthorized(detail, problem)
    if reply.status_code == 404:
        return NotFound(detail, problem)
    if reply.is_client_error and reply.status_code != 429:
        return Refused(detail, problem)
    return Unavailable(detail, problem)


def _server_sent_events(lines: Iterable[str]) -> Iterator[dict[str, str]]:
    """Yield each event's fields, such as `id`, `event` and `data`. A blank line ends an event."""
    fields: dict[str, str] = {}
    for line in lines:
        if line:
            name, _, value = line.partition(":")
            fields[name] = value.removeprefix(" ")
        elif "data" in fields:
            yield fields
            fields = {}


def _assign_bodies(records: list[Json]) -> Iterator[str]:
    """The records as requests that are within the limits, unless a single record is not."""
    for batch in batched(records, ASSIGN_ROWS, strict=False):
        body = json.dumps({"rows": batch}, default=_as_json)
        if len(body) <= ASSIGN_BYTES or len(batch) == 1:
            yield body
            continue
        for part in batched(batch, max(1, len(batch) * ASSIGN_BYTES // len(body)), strict=False):
            yield from _assign_bodies(list(part))


def _as_json(cell: Any) -> float | str | list[Any] | None:
    """For a cell that JSON has no type for. A duration counts seconds, as in an upload."""
    if getattr(cell, "ndim", 0) == 1:  # A vector, as an array or a tensor.
        return cell.tolist()
    if hasattr(cell, "dtype") and cell.dtype.kind == "m":  # numpy's, which may be finer than a `timedelta`.
        cell = cell.astype("timedelta64[us]").item()
        return None if cell is None else cell.total_seconds()
    return cell.total_seconds() if isinstance(cell, timedelta) else str(cell)


def _as_records(rows: Any) -> list[Json]:
    if isinstance(rows, list):
        return rows
    import pyarrow as pa

    from rowkin.features.arrow import is_list
    from rowkin.features.source import as_table

    # As in an upload, a struct's fields are columns, and a map or a list of lists is none.
    table = as_table(rows)
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    cell_types = [kind.value_type if is_list(kind) else kind for kind in table.schema.types]
    return table.select([j for j, kind in enumerate(cell_types) if not pa.types.is_nested(kind)]).to_pylist()


def _with_retries(call: Callable[[], httpx.Response]) -> httpx.Response:
    """A job outlives a restart of the API, so its client does too. The patience counts from the first failure."""
    deadline = None
    while True:
        try:
            return call()
        except Unavailable:
            deadline = deadline or time.monotonic() + RECONNECT_SECONDS
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)


def _id(resource: Json | str) -> str:
    """The id, made safe for a URL's path."""
    return quote(resource if isinstance(resource, str) else resource["id"], safe="")


def chosen(job: Json) -> Json | None:
    """A sweep's best clustering, even if its structure is `none`, or another job's only one."""
    result = job["result"]
    is_single = job["kind"] != "sweep" and len(result["candidates"]) == 1
    return result["candidates"][0] if is_single else result["best"]


def _path(clustering: Json | str) -> str:
    """The route of a clustering, given in any of the ways that `Client.clustering` takes."""
    if isinstance(clustering, str):
        return f"/v1/clusterings/{_id(clustering)}"
    is_job = "result" in clustering
    candidate = chosen(clustering) if is_job else clustering
    if candidate is None:
        raise NotFound("The job has no best clustering. Pick one of its `candidates`, if it has any.")
    return _path(candidate["clustering_id"])

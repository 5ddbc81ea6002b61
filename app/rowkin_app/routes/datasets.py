"""Datasets: upload, list, read, delete."""

import hashlib
import json
from collections.abc import AsyncIterator
from pathlib import Path, PureWindowsPath
from typing import Annotated

from fastapi import APIRouter, Body, Query, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from rowkin.errors import InvalidInput
from rowkin.specs.base import Spec
from rowkin_app import bodies
from rowkin_app.bodies import Unparsed
from rowkin_app.helpers.errands import Assemble
from rowkin_app.routes.base import JSON, UPLOAD_BYTES, BoundedRoute, documented_as
from rowkin_app.service import IdempotencyKey, Page, Paging, PathId, Service, Shared, Workspace
from rowkin_store import datasets, pending_deletions, uploads
from rowkin_store.datasets import Dataset
from rowkin_store.idempotency import IdempotentRequest
from rowkin_store.reading.options import ReadOptions, Word
from rowkin_store.requests import Id

router = APIRouter(prefix="/v1/datasets", tags=["datasets"], route_class=BoundedRoute)

BLOCK_BYTES = UPLOAD_BYTES // 2
"""An upload is written to disk in blocks of about this size, so that a small one needs no thread."""
_FILE = {"type": "string", "format": "binary"}
_BODY = {
    "required": True,
    "description": "Delimited text, xlsx, Parquet, Arrow, JSON, ARFF, SPSS, Stata or SAS: plain, gzipped or zipped.",
    "content": {"application/octet-stream": {"schema": _FILE}},
}


class UploadOptions(ReadOptions):
    name: Word | None = Field(default=None, description="By default, the name of the multipart file.")


class Assembly(Spec):
    parts: list[Id] = Field(min_length=1, max_length=1000, description="Dataset ids.")
    name: Word = "table"


class DatasetPage(Page[Dataset]):
    pass


@router.post("", status_code=201, response_model=Dataset, openapi_extra={"requestBody": _BODY})
async def upload_dataset(
    request: Request,
    service: Shared,
    workspace: Workspace,
    options: Annotated[UploadOptions, Query()],
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Upload a table as the raw body, or as the multipart field `file`. `notes` says how it was read."""
    with uploads.scratch(service.store.settings) as folder:
        original = Path(folder, "upload")
        file_name = await _receive(request, original)
        name = options.name or file_name
        dataset_id = await service.lanes.uploads.run(
            workspace, _read_and_store, service, workspace, original, name, options, idempotency_key
        )
    return await _created(service, workspace, dataset_id)


@router.post("/assembled", status_code=201, response_model=Dataset)
async def assemble_dataset(
    service: Shared,
    workspace: Workspace,
    body: Annotated[Unparsed, documented_as(Assembly), Body()],
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Join uploaded parts that have the same columns, in order. The parts stay, and can then be deleted."""
    admitted = await service.lanes.submissions.run(workspace, _admit, service, workspace, body, idempotency_key)
    if isinstance(admitted, str):
        return await _created(service, workspace, admitted)
    reply = bytearray()
    await service.lanes.uploads.run(workspace, service.helpers.run, admitted, reply.extend)
    return await _created(service, workspace, reply.decode())


@router.get("", response_model=DatasetPage)
def list_datasets(service: Shared, workspace: Workspace, paging: Paging) -> Response:
    """Newest first."""
    with service.store.database.reading() as connection:
        items, token = datasets.list_json(connection, workspace, paging.size, paging.token)
    return Response(f'{{"items":[{",".join(items)}],"next_page_token":{json.dumps(token)}}}', headers=JSON)


@router.get("/{dataset_id}", response_model=Dataset)
def get_dataset(service: Shared, workspace: Workspace, dataset_id: PathId) -> Response:
    with service.store.database.reading() as connection:
        return Response(datasets.get_json(connection, workspace, dataset_id), headers=JSON)


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(service: Shared, workspace: Workspace, dataset_id: PathId, cascade: bool = False) -> None:
    """Answers 409 while jobs depend on the dataset, unless `cascade` deletes them and their results too."""
    with service.store.database.writing() as connection:
        datasets.delete(connection, workspace, dataset_id, cascade)
    pending_deletions.delete_due(service.store.database, service.store.blobs)


async def _created(service: Service, workspace: str, dataset_id: str) -> Response:
    response = await service.lanes.replies.run(workspace, get_dataset, service, workspace, dataset_id)
    response.status_code = 201
    response.headers["Location"] = f"{router.prefix}/{dataset_id}"
    return response


def _admit(service: Service, workspace: str, body: Unparsed, key: str | None) -> Assemble | str:
    """The assembly to carry out, or the id of the dataset that an earlier request with this key made."""
    store = service.store
    assembly = bodies.parse_spec(body, Assembly, store.settings.max_json_depth)
    fingerprint = hashlib.sha256(assembly.model_dump_json().encode()).hexdigest()
    earlier_id = IdempotentRequest(workspace, key, fingerprint).already_created(store.database)
    if earlier_id:
        return earlier_id
    with store.database.reading() as connection:
        datasets.check_listed(connection, workspace, assembly.parts, store.settings.max_profile_bytes)
    return Assemble(
        workspace=workspace, part_ids=assembly.parts, name=assembly.name, idempotency_key=key, fingerprint=fingerprint
    )


async def _receive(request: Request, target: Path) -> str:
    """Save the file as it arrives, and return its name."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        await _save(request.stream(), target)
        return "table"
    async with request.form(max_files=1, max_fields=20, max_part_size=BLOCK_BYTES // 20) as form:
        file = form.get("file")
        if not isinstance(file, UploadFile) or len(form) > 1:
            raise InvalidInput("Send the table as the only multipart field, `file`. Options go in the query string.")
        await _save(_blocks(file), target)
        return _name_from(file.filename or "")


def _name_from(file_name: str) -> str:
    stem = PureWindowsPath(file_name).stem  # A Windows path takes either kind of slash.
    return "".join(filter(str.isprintable, stem))[:200] or "table"


async def _blocks(file: UploadFile) -> AsyncIterator[bytes]:
    while block := await file.read(BLOCK_BYTES):
        yield block


async def _save(chunks: AsyncIterator[bytes], target: Path) -> None:
    with target.open("wb") as file:
        unwritten = []
        unwritten_bytes = 0
        async for chunk in chunks:
            unwritten.append(chunk)
            unwritten_bytes += len(chunk)
            if unwritten_bytes > BLOCK_BYTES:
                await run_in_threadpool(file.writelines, unwritten)
                unwritten = []
                unwritten_bytes = 0
        file.writelines(unwritten)


def _read_and_store(
    service: Service, workspace: str, original: Path, name: str, options: UploadOptions, key: str | None
) -> str:
    store = service.store
    digest = hashlib.sha256(options.model_dump_json().encode())
    if key:  # With no key the fingerprint is never compared, so the file need not be hashed.
        with original.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    idempotent = IdempotentRequest(workspace, key, digest.hexdigest())
    dataset_id = idempotent.already_created(store.database)
    if dataset_id is None:
        table = original.with_name("table")
        read_options = ReadOptions(**options.model_dump(exclude={"name"}))
        ingested = service.readers.ingest(original, table, read_options, store.settings.read_limits)
        dataset_id = uploads.add_dataset(store, idempotent, name, ingested, table, [original])
    return dataset_id

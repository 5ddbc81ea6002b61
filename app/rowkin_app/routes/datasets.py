"""Datasets: upload, list, read, delete."""

import hashlib
from collections.abc import AsyncIterator
from pathlib import Path, PureWindowsPath
from typing import Annotated

import anyio
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from rowkin.errors import InvalidInput
from rowkin.specs.base import Spec
from rowkin_app.service import IdempotencyKey, Page, Paging, PathId, Service, Shared, Workspace
from rowkin_store import assembly, datasets, pending_deletions, uploads
from rowkin_store.datasets import Dataset
from rowkin_store.idempotency import IdempotentRequest
from rowkin_store.reading.options import ReadOptions, Word
from rowkin_store.requests import Id

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

BLOCK_BYTES = 2**22
"""An upload is written to disk in blocks of about this size, so that a small one needs no thread."""
_CONCURRENT_READS = anyio.CapacityLimiter(4)
_FILE = {"type": "string", "format": "binary"}
_BODY = {
    "required": True,
    "description": "CSV, TSV, xlsx, Parquet, Arrow, JSON records or JSON Lines, gzipped or not.",
    "content": {"application/octet-stream": {"schema": _FILE}},
}


class UploadOptions(ReadOptions):
    name: Word | None = Field(default=None, description="By default, the name of the multipart file.")


class Assembly(Spec):
    parts: list[Id] = Field(min_length=1, max_length=1000, description="Dataset ids.")
    name: Word = "table"


class DatasetPage(Page[Dataset]):
    pass


@router.post("", status_code=201, openapi_extra={"requestBody": _BODY})
async def upload_dataset(
    request: Request,
    response: Response,
    service: Shared,
    workspace: Workspace,
    options: Annotated[UploadOptions, Query()],
    idempotency_key: IdempotencyKey = None,
) -> Dataset:
    """Upload a table as the raw body, or as the multipart field `file`. `notes` says how it was read."""
    with uploads.scratch(service.store.settings) as folder:
        original = Path(folder, "upload")
        file_name = await _receive(request, original)
        name = options.name or file_name
        dataset = await anyio.to_thread.run_sync(
            _read_and_store, service, workspace, original, name, options, idempotency_key, limiter=_CONCURRENT_READS
        )
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return dataset


@router.post("/assembled", status_code=201)
def assemble_dataset(
    service: Shared, workspace: Workspace, body: Assembly, idempotency_key: IdempotencyKey = None
) -> Dataset:
    """Join uploaded parts that have the same columns, in order. The parts stay, and can then be deleted."""
    fingerprint = hashlib.sha256(body.model_dump_json().encode()).hexdigest()
    idempotent = IdempotentRequest(workspace, idempotency_key, fingerprint)
    dataset_id = idempotent.already_created(service.store.database)
    if dataset_id is None:
        dataset_id = assembly.assemble(service.store, idempotent, body.name, body.parts)
    return get_dataset(service, workspace, dataset_id)


@router.get("")
def list_datasets(service: Shared, workspace: Workspace, paging: Paging) -> DatasetPage:
    """Newest first."""
    with service.store.database.reading() as connection:
        items, token = datasets.list_page(connection, workspace, paging.size, paging.token)
    return DatasetPage(items=items, next_page_token=token)


@router.get("/{dataset_id}")
def get_dataset(service: Shared, workspace: Workspace, dataset_id: PathId) -> Dataset:
    with service.store.database.reading() as connection:
        return datasets.get(connection, workspace, dataset_id)


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(service: Shared, workspace: Workspace, dataset_id: PathId, cascade: bool = False) -> None:
    """Answers 409 while jobs depend on the dataset, unless `cascade` deletes them and their results too."""
    with service.store.database.writing() as connection:
        datasets.delete(connection, workspace, dataset_id, cascade)
    pending_deletions.delete_due(service.store.database, service.store.blobs)


async def _receive(request: Request, target: Path) -> str:
    """Save the file as it arrives, and return its name."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        await _save(request.stream(), target)
        return "table"
    async with request.form(max_files=1, max_fields=20) as form:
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
) -> Dataset:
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
    return get_dataset(service, workspace, dataset_id)

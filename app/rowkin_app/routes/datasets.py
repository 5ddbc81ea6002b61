"""Datasets: upload, list, read, delete."""

import hashlib
from collections.abc import AsyncIterator
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

import anyio
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from rowkin.errors import InvalidInput
from rowkin.specs.base import Spec
from rowkin_app.service import IdempotencyKey, Page, Paging, PathId, Service, Shared, Workspace
from rowkin_store import datasets, litter, uploads
from rowkin_store.datasets import Dataset
from rowkin_store.idempotency import Attempt
from rowkin_store.reading.options import ReadOptions, Word
from rowkin_store.requests import Id

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

_READERS = anyio.CapacityLimiter(4)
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
        name = await _receive(request, original)
        arguments = service, workspace, original, options.name or name, options, idempotency_key
        dataset = await anyio.to_thread.run_sync(_store, *arguments, limiter=_READERS)
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return dataset


@router.post("/assembled", status_code=201)
def assemble_dataset(
    service: Shared, workspace: Workspace, body: Assembly, idempotency_key: IdempotencyKey = None
) -> Dataset:
    """Join uploaded parts that have the same columns, in order. The parts stay, and can then be deleted."""
    store, fingerprint = service.store, hashlib.sha256(body.model_dump_json().encode()).hexdigest()
    attempt = Attempt(workspace, idempotency_key, fingerprint)
    dataset_id = attempt.earlier(store.database) or uploads.assemble(store, attempt, body.name, body.parts)
    return get_dataset(service, workspace, dataset_id)


@router.get("")
def list_datasets(service: Shared, workspace: Workspace, paging: Paging) -> DatasetPage:
    """Newest first."""
    with service.store.database.reading() as connection:
        items, token = datasets.listed(connection, workspace, paging.size, paging.token)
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
    litter.sweep(service.store.database, service.store.blobs)


async def _receive(request: Request, target: Path) -> str:
    """Save the file as it arrives, and return its name."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        await _save(request.stream(), target)
        return "table"
    async with request.form(max_files=1, max_fields=20) as form:
        if not isinstance(file := form.get("file"), UploadFile) or len(form) > 1:
            raise InvalidInput("Send the table as the only multipart field, `file`. Options go in the query string.")
        await _save(_blocks(file), target)
        return "".join(filter(str.isprintable, PureWindowsPath(file.filename or "").stem))[:200] or "table"


async def _blocks(file: UploadFile) -> AsyncIterator[bytes]:
    while block := await file.read(1 << 22):
        yield block


async def _save(blocks: AsyncIterator[bytes], target: Path) -> None:
    with target.open("wb") as file:
        waiting, size = [], 0
        async for block in blocks:
            waiting.append(block)
            if (size := size + len(block)) > 1 << 22:
                await run_in_threadpool(file.writelines, waiting)
                waiting, size = [], 0
        file.writelines(waiting)


def _store(service: Service, workspace: str, original: Path, name: str, options: UploadOptions, key: str | None) -> Any:
    store, digest = service.store, hashlib.sha256(options.model_dump_json().encode())
    if key:
        with original.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    attempt = Attempt(workspace, key, digest.hexdigest())
    if (dataset_id := attempt.earlier(store.database)) is None:
        table = original.with_name("table")
        read = service.readers.ingest(
            original, table, ReadOptions(**options.model_dump(exclude={"name"})), store.settings.read_limits
        )
        dataset_id = uploads.add_dataset(store, attempt, name, read, table, [original])
    return get_dataset(service, workspace, dataset_id)

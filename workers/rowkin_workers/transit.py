"""Carries the answers of a spread job's stages between workers, as arrays and JSON, never as pickles.

These are the core's own objects under their Python names, so only the release that packed them can unpack them. They
are deleted when the job ends. What is kept for good is in `rowkin.models.format`.
"""

import dataclasses
import importlib
import io
import json
from typing import Any

import numpy as np
from pydantic import BaseModel

from rowkin_store.plans import RELEASE


class OtherRelease(Exception):
    """rowkin was upgraded under a running worker, whose compute process is thus newer than it knows."""


def pack(value: Any) -> bytes:
    """For JSON's types, arrays, and the core's dataclasses and records. Tuples come back as lists."""
    packer = _Packer()
    header = {"release": RELEASE, "value": packer.refer(value), "objects": packer.objects}
    buffer = io.BytesIO()
    np.savez(buffer, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **packer.arrays)
    return buffer.getvalue()


def unpack(data: bytes) -> Any:
    archive = np.load(io.BytesIO(data), allow_pickle=False)
    header = json.loads(archive["header"].tobytes())
    if header.get("release") != RELEASE:
        raise OtherRelease
    objects: list[Any] = []

    def resolve(part: Any) -> Any:
        match part:
            case {"object": place}:
                return objects[place]
            case {"dict": entries}:
                return {key: resolve(entry) for key, entry in entries.items()}
            case list():
                return [resolve(entry) for entry in part]
        return part

    for part in header["objects"]:
        if "array" in part:
            objects.append(archive[part["array"]])
        else:
            objects.append(_core_class(part["module"], part["class"])(**resolve(part["fields"])))
    return resolve(header["value"])


class _Packer:
    """Lists each object once, after those that it refers to, so that what was shared is shared again."""

    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}
        self.objects: list[dict[str, Any]] = []
        self._places: dict[int, int] = {}

    def refer(self, part: Any) -> Any:
        if isinstance(part, np.ndarray | BaseModel) or dataclasses.is_dataclass(part):
            if id(part) not in self._places:
                self.objects.append(self._describe(part))
                self._places[id(part)] = len(self.objects) - 1
            return {"object": self._places[id(part)]}
        if isinstance(part, dict):
            return {"dict": {key: self.refer(entry) for key, entry in part.items()}}
        if isinstance(part, list | tuple):
            return [self.refer(entry) for entry in part]
        return part.item() if isinstance(part, np.generic) else part

    def _describe(self, part: Any) -> dict[str, Any]:
        if isinstance(part, np.ndarray):
            name = f"a{len(self.arrays)}"
            self.arrays[name] = part
            return {"array": name}
        if isinstance(part, BaseModel):
            fields = part.model_dump()
        else:
            fields = {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}
        return {"module": type(part).__module__, "class": type(part).__name__, "fields": self.refer(fields)}


def _core_class(module: str, name: str) -> Any:
    """Whoever can write to the blob store must not thereby run any code that they like."""
    found = getattr(importlib.import_module(module), name) if module.startswith("rowkin.") else None
    is_record = isinstance(found, type) and (dataclasses.is_dataclass(found) or issubclass(found, BaseModel))
    if not is_record or found.__module__ != module:
        raise TypeError(f"{module}.{name} is not one of the core's records.")
    return found

"""Saves models as arrays and JSON, never as pickles."""

import dataclasses
import importlib
import io
import json
import pkgutil
from typing import Any, ClassVar

import numpy as np

import rowkin
from rowkin.errors import InvalidInput
from rowkin.features.encoder import Encoder

FORMAT_VERSION = 1


class Stored:
    """A dataclass that `pack` can save. Its class name and its fields' names are part of the stored format."""

    classes: ClassVar[dict[str, type]] = {}

    def __init_subclass__(cls) -> None:
        Stored.classes[cls.__name__] = cls


def pack(value: Any) -> bytes:
    """An `.npz` archive. Whatever several parts of `value` share is saved once."""
    arrays: dict[str, Any] = {}
    objects: list[Any] = []
    places: dict[int, int] = {}

    def describe(part: Any) -> Any:
        if isinstance(part, np.ndarray):
            arrays[name := f"a{len(arrays)}"] = part
            return {"array": name}
        if isinstance(part, Encoder):
            return {"encoder": part.model_dump()}
        given = {field.name: getattr(part, field.name) for field in dataclasses.fields(part) if field.init}
        return {"class": type(part).__name__, "fields": {name: refer(field) for name, field in given.items()}}

    def refer(part: Any) -> Any:
        if isinstance(part, np.ndarray | Encoder | Stored):
            if id(part) not in places:
                objects.append(describe(part))
                places[id(part)] = len(objects) - 1
            return {"object": places[id(part)]}
        if isinstance(part, dict):
            return {"dict": {key: refer(entry) for key, entry in part.items()}}
        if isinstance(part, list | tuple):
            return [refer(entry) for entry in part]
        return part.item() if isinstance(part, np.generic) else part

    header = json.dumps({"version": FORMAT_VERSION, "value": refer(value), "objects": objects})
    np.savez(buffer := io.BytesIO(), header=np.frombuffer(header.encode(), np.uint8), **arrays)
    return buffer.getvalue()


def unpack(data: bytes) -> Any:
    archive = np.load(io.BytesIO(data), allow_pickle=False)
    header = json.loads(archive["header"].tobytes())
    if header["version"] > FORMAT_VERSION:
        raise InvalidInput(f"This model has format {header['version']}, from a newer rowkin. Upgrade to read it.")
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
        elif "encoder" in part:
            objects.append(Encoder.model_validate(part["encoder"]))
        else:
            objects.append(_class_named(part["class"])(**resolve({"dict": part["fields"]})))
    return resolve(header["value"])


def _class_named(name: str) -> type:
    """A class is known once its module is loaded. Those of the inner packages are the likeliest, and the lightest."""
    if name not in Stored.classes:
        found = [module.name for module in pkgutil.walk_packages(rowkin.__path__, "rowkin.")]
        for module in sorted(found, key=lambda module: -module.count(".")):
            importlib.import_module(module)
            if name in Stored.classes:
                break
    return Stored.classes[name]

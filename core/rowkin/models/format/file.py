"""A model file: an uncompressed `.npz` archive of a JSON header and the arrays that it names. It holds no pickle."""

import io
import json
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
from pydantic import ValidationError

from rowkin.errors import InvalidInput
from rowkin.models.format import version1
from rowkin.models.format.arrays import ArrayName, DamagedModel, FormatRecord, require
from rowkin.models.format.encoders import EncoderRecord, Reader, Writer
from rowkin.models.format.predictors import PredictorRecord
from rowkin.models.predictor import Predictor

FORMAT_VERSION = 2
HEADER = "header"


class Header(FormatRecord):
    version: Literal[2] = 2
    encoders: list[EncoderRecord]
    predictors: list[PredictorRecord]


def write_predictors(predictors: Sequence[Predictor]) -> bytes:
    """One file for all of them. What several share, such as a job's reference sample, is stored once."""
    writer = Writer()
    records = [PredictorRecord.of(predictor, writer) for predictor in predictors]
    header = Header(encoders=[EncoderRecord.of(encoder) for encoder in writer.encoders], predictors=records)
    members: dict[str, Any] = {HEADER: np.frombuffer(header.model_dump_json().encode(), np.uint8), **writer.arrays}
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **members)
    return buffer.getvalue()


class StoredPredictors:
    """A file's predictors, by position. Each is checked and loaded when it is first asked for."""

    def __init__(self, header: Header, arrays: dict[ArrayName, np.ndarray]) -> None:
        self._records = header.predictors
        self._reader = Reader(arrays, header.encoders)

    def __len__(self) -> int:
        return len(self._records)

    def __getitem__(self, position: int) -> Predictor:
        record = self._records[position]
        return self._reader.once(("predictor", position), lambda: record.load(self._reader))

    def __iter__(self) -> Iterator[Predictor]:
        return (self[position] for position in range(len(self)))


def read_predictors(data: bytes) -> StoredPredictors:
    """From a file of this format or an earlier one. Raises `InvalidInput` if it is damaged, or from a later release."""
    with _as_damage("it is not a whole archive of a header and arrays"):
        arrays = _unpacked(data)
        text = arrays.pop(HEADER).tobytes()
        header = json.loads(text)
        version = header["version"]
        is_newer = version > FORMAT_VERSION
    if is_newer:
        raise InvalidInput(f"This model has format {version}, from a newer rowkin. Upgrade to read it.")
    if version == 1:
        with _as_damage("it does not follow format 1"):
            header, arrays = version1.converted(header, arrays)
            text = json.dumps(header).encode()
    try:
        return StoredPredictors(Header.model_validate_json(text, strict=True), arrays)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise DamagedModel(f"at {place[:200]}, {fault['msg'][:200]}") from None


def _unpacked(data: bytes) -> dict[ArrayName, np.ndarray]:
    arrays = {}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        # With these two checks, the arrays take no more memory than the file.
        require(all(member.compress_type == zipfile.ZIP_STORED for member in members), "it is compressed")
        require(sum(member.compress_size for member in members) <= len(data), "its members overlap")
        for member in members:
            with archive.open(member) as file:
                arrays[member.filename.removesuffix(".npy")] = np.lib.format.read_array(file, allow_pickle=False)
    return arrays


@contextmanager
def _as_damage(fault: str) -> Iterator[None]:
    """The readers of zip, npy and JSON raise a dozen types of error between them, and here all mean the same."""
    try:
        yield
    except DamagedModel:
        raise
    except Exception as error:
        raise DamagedModel(fault) from error

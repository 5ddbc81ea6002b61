"""Parses a request's JSON within limits, and puts what is wrong with it into words that never echo much of it."""

import codecs
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, get_args

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import from_json

from rowkin.errors import InvalidInput, TooLarge, unknown
from rowkin_store.json_outline import depth_of, outside_strings
from rowkin_store.requests import KINDS

NOT_AN_OBJECT = "The body must be a JSON object, sent with `Content-Type: application/json`."
MAX_SPEC_BYTES = 2**20
MAX_SPEC_VALUES = 100_000
"""These two limit a body that the API's own process parses, which is any but that of `POST /assign`."""

_MAX_SENTENCES = 5
_MAX_LISTED_ERRORS = 10_000
"""Pydantic lists all of its errors or none, and holds Python's lock while it does."""


class Unparsed:
    """A body that was sent as JSON. It is no dataclass, or the OpenAPI schema would list it."""

    def __init__(self, content: bytes) -> None:
        self.content = content


def parse_spec(body: Unparsed, form: Any, max_depth: int) -> Any:
    """Like `parse`, for a body that is parsed in the API's process and may be stored."""
    if outside_strings(body.content).count(b",") >= MAX_SPEC_VALUES:
        raise TooLarge(f"The JSON has more than {MAX_SPEC_VALUES:,} values. Send fewer.")
    if rb"\u0000" in body.content.replace(rb"\\", b""):
        raise InvalidInput("The JSON holds a NUL character, which no name or value can. Remove it.")
    return parse(body, form, max_depth)


def parse(body: Unparsed, form: Any, max_depth: int) -> Any:
    """The body as `form`, which is a model or a tagged union of them. Raises `InvalidInput`."""
    if depth_of(body.content) > max_depth:
        raise TooLarge(f"The JSON is nested more than {max_depth} deep. No request needs that.")
    try:
        value = from_json(body.content.removeprefix(codecs.BOM_UTF8))  # It refuses a lone surrogate, too.
    except ValueError as error:
        raise InvalidInput(f"The body is not JSON: {error}.") from None
    if not isinstance(value, dict):
        raise InvalidInput(NOT_AN_OBJECT)
    try:
        return _adapter(form).validate_python(value)
    except ValidationError as invalid:
        if invalid.error_count() > _MAX_LISTED_ERRORS:
            raise InvalidInput(
                f"{invalid.error_count():,} of the fields are wrong. /docs describes the body."
            ) from None
        raise InvalidInput(in_words(invalid.errors(include_url=False, include_input=False), form)) from None


def in_words(errors: Sequence[Mapping[str, Any]], form: Any = None) -> str:
    """The first few of pydantic's errors in validating `form`."""
    return " ".join(_sentence(error, form) for error in errors[:_MAX_SENTENCES])


@cache
def _adapter(form: Any) -> TypeAdapter[Any]:
    return TypeAdapter(form)


def _sentence(error: Mapping[str, Any], form: Any) -> str:
    path = [str(part)[:60] for part in error["loc"]]
    if error["type"].startswith("union_tag") and not path:
        return str(unknown("job kind", error["ctx"].get("tag", ""), KINDS))
    if error["type"] == "extra_forbidden":
        return str(unknown("field", path[-1], _fields_at(form, path[:-1])))
    message = error["msg"].removeprefix("Value error, ")[:500].rstrip(".")
    if not message.endswith("?"):
        message += "."
    return f"`{'.'.join(path)}`: {message}" if path else message


def _fields_at(form: Any, path: list[str]) -> list[str]:
    """The fields of the model at a path, whose steps are fields, the tags of unions, and places in lists or maps."""
    models = list(_models_in(form))
    for step in path:
        tagged = [model for model in models if step == _tag_of(model)]
        if len(models) > 1 and tagged:
            models = tagged
        elif len(models) == 1 and step in models[0].model_fields:
            models = list(_models_in(models[0].model_fields[step].annotation)) or models
    return sorted({name for model in models for name in model.model_fields})


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)


def _tag_of(model: type[BaseModel]) -> Any:
    tag = model.model_fields.get("kind") or model.model_fields.get("name")
    return tag.default if tag else None

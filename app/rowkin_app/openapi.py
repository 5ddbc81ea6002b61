"""Turns the document that FastAPI writes into valid OpenAPI 3.1, in the forms that client generators can compile."""

from collections.abc import Callable
from typing import Any

from rowkin_store.problems import Problem

Schema = dict[str, Any]

_NULL = {"type": "null"}
_FORMATS = {"number": "double", "integer": "int64"}
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")


def portable(generate: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The document from `generate`, which is an app's own `openapi` method. It allows all that the API does."""
    document = generate()
    schemas = document["components"]["schemas"]
    # The routes refer to the schema of a problem only by name, so FastAPI does not know to include it.
    schemas["Problem"] = Problem.model_json_schema()
    operations = [operation for path in document["paths"].values() for operation in path.values()]
    parameters = [parameter for operation in operations for parameter in operation.get("parameters", [])]
    contents = [content for operation in operations for content in _contents(operation)]
    for content in contents:
        content.pop("itemSchema", None)  # Only OpenAPI 3.2 can describe the events of a stream.
    for schema in (*schemas.values(), *(holder.get("schema", {}) for holder in parameters + contents)):
        _rewrite(schema, schemas)
    return document


def _contents(operation: dict[str, Any]) -> list[dict[str, Any]]:
    """The entry of each media type that the operation takes or gives."""
    bodies = [operation.get("requestBody", {}), *operation["responses"].values()]
    return [content for body in bodies for content in body.get("content", {}).values()]


def _rewrite(schema: Schema, named_schemas: dict[str, Schema]) -> None:
    """Change a schema, and those inside it, in place."""
    _require_tags(schema, named_schemas)
    _join_enums(schema)
    _type_tuple_items(schema)
    _open_union_with_array(schema)
    _drop_default_of_class(schema)
    _widen_number(schema)
    for inner in _inner_schemas(schema):
        _rewrite(inner, named_schemas)


def _inner_schemas(schema: Schema) -> list[Schema]:
    found = [
        schema.get("items"),
        schema.get("additionalProperties"),
        *schema.get("properties", {}).values(),
        *schema.get("anyOf", []),
        *schema.get("oneOf", []),
    ]
    return [inner for inner in found if isinstance(inner, dict)]


def _require_tags(schema: Schema, named_schemas: dict[str, Schema]) -> None:
    """The field that tells a union's members apart has a default in Python, but a request must send it."""
    if "discriminator" not in schema:
        return
    tag = schema["discriminator"]["propertyName"]
    for reference in schema["discriminator"]["mapping"].values():
        member = named_schemas[reference.removeprefix("#/components/schemas/")]
        required = member.setdefault("required", [])
        if tag not in required:
            required.append(tag)


def _join_enums(schema: Schema) -> None:
    """A choice between lists of words is one list of words."""
    members = schema.get("anyOf", [])
    words = [word for member in members for word in member.get("enum", [member.get("const")])]
    if words and all(isinstance(word, str) for word in words):
        del schema["anyOf"]
        schema.update(type="string", enum=words)


def _type_tuple_items(schema: Schema) -> None:
    """Generators do not read `prefixItems`. A tuple of one type, or of numbers, becomes an array of that length."""
    types = {item.get("type") for item in schema.get("prefixItems", [])}
    if types == {"integer", "number"}:
        types = {"number"}
    if len(types) == 1 and None not in types:
        del schema["prefixItems"]
        schema["items"] = {"type": types.pop()}


def _open_union_with_array(schema: Schema) -> None:
    """Java has no class for a choice between an array and anything else, so any value is allowed there."""
    members = _union_members(schema)
    if len(members) > 1 and any(member.get("type") == "array" for member in members):
        del schema["anyOf"]
        schema.pop("default", None)


def _drop_default_of_class(schema: Schema) -> None:
    """A reference or a union becomes a class, and generators write its default as a literal of another type."""
    if "$ref" in schema or len(_union_members(schema)) > 1:
        schema.pop("default", None)


def _widen_number(schema: Schema) -> None:
    """With no format, generators choose 32 bits. FastAPI writes the bounds of an integer as floats."""
    kind = schema.get("type")
    if kind in _FORMATS:
        schema.setdefault("format", _FORMATS[kind])
    if kind == "integer":
        schema.update({bound: int(schema[bound]) for bound in _BOUNDS if bound in schema})


def _union_members(schema: Schema) -> list[Schema]:
    """Without null, which only makes a field optional."""
    return [member for member in schema.get("anyOf", []) if member != _NULL]

"""Writes the files that are generated from the registries and the routes. A test fails when they drift."""

import json
from pathlib import Path

from rowkin.specs.algorithm import AlgorithmSpec
from rowkin_app.api import routes
from rowkin_app.routes.catalogue import algorithm_entries, index_entries
from rowkin_store.settings import Settings

ROOT = Path(__file__).parents[1]


def table(headings, rows):
    return "".join(f"| {' | '.join(map(str, cells))} |\n" for cells in (headings, ["---"] * len(headings), *rows))


def algorithms():
    def parameters(entry):
        return ", ".join(f"`{name}`" for name in entry.parameters if name not in AlgorithmSpec.model_fields)

    rows = [(f"`{one.name}`", one.description, one.suits, parameters(one), one.source) for one in algorithm_entries()]
    return table(["Name", "What it does", "Suits", "Parameters", "Source"], rows)


def indices():
    rows = [
        (
            f"`{one.name}`",
            f"{one.measures} {one.direction.title()} is better.",
            one.chooses,
            one.misleads,
            f"{one.source}. {one.departs}".strip(),
        )
        for one in index_entries()
    ]
    return table(["Name", "Measures", "Chooses k by", "When it misleads", "Source, and departures"], rows)


def settings():
    def shown(name, field):
        if name.endswith("bytes"):
            power = (field.default.bit_length() - 1) // 10
            return f"{field.default >> 10 * power} {' KMG'[power]}iB"
        if isinstance(field.default, bool):
            return str(field.default).lower()
        if name == "data_dir":
            return "`~/.local/share/rowkin`"
        return f"{field.default:,}" if isinstance(field.default, int | float) else field.default or ""

    ordered = sorted(Settings.model_fields.items(), key=lambda entry: entry[0].startswith("max_"))
    return table(
        ["Setting", "Default", "Meaning"],
        [(f"`ROWKIN_{name.upper()}`", shown(name, field), field.description) for name, field in ordered],
    )


def generated():
    """Each file's path and what it should hold."""
    files = {ROOT / "openapi/openapi.json": json.dumps(routes().openapi(), indent=1, ensure_ascii=False) + "\n"}
    for page, parts in {"methods.md": [algorithms, indices], "deployment.md": [settings]}.items():
        text = (ROOT / "docs" / page).read_text()
        for part in parts:
            before, mark, rest = text.partition(f"<!-- {part.__name__} -->\n")
            text = before + mark + part() + rest[rest.index("<!-- end -->") :]
        files[ROOT / "docs" / page] = text
    return files


if __name__ == "__main__":
    for path, content in generated().items():
        path.write_text(content)

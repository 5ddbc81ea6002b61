"""Progress and results for a terminal. Users' text is printed as text, never as markup or control codes."""

import time
from collections.abc import Iterable
from typing import Any

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from rowkin.clusterings.shortening import short_titles, titles_of
from rowkin.clusterings.words import describe, figure
from rowkin.features.columns import Column
from rowkin.results import Candidate, Result
from rowkin_app import wording

Json = dict[str, Any]
LOG_SECONDS = 3
"""Between lines of progress, where there is no terminal for a bar."""
SHOWN_INDICES = ("silhouette", "sledgeh", "calinski_harabasz", "davies_bouldin", "ari")
SHOWN_DESCRIPTORS = 4
SHOWN_SKIPS = 5
BAR_WIDTH = 30
"""In characters, for the k with the most support."""


def printable(text: str) -> str:
    """The text with a space for each control character but the newline."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in text)


def plain(text: str, style: str = "") -> Text:
    """Text that rich prints as it is."""
    return Text(printable(text), style)


def show_progress(events: Iterable[tuple[str, Json]]) -> None:
    """Follow a job's events on standard error until they end."""
    console = Console(stderr=True)
    columns = [SpinnerColumn(), BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)]
    next_line_at = time.monotonic() + LOG_SECONDS
    last_line = ""
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("starting", total=1)
        for name, data in events:
            if name != "progress":
                continue
            bar.update(task, completed=data["fraction"], description=data["stage"])
            line = f"{data['fraction']:4.0%} {data['stage']}"
            if not console.is_terminal and line != last_line and time.monotonic() > next_line_at:
                next_line_at = time.monotonic() + LOG_SECONDS
                last_line = line
                console.print(plain(line))


def show_result(console: Console, dataset: Json, job: Json, clustering: Json | None) -> None:
    """Print a sweep's result, and the clusters of its best `clustering` if there is one."""
    result = Result.model_validate(job["result"])
    assert result.features is not None
    console.print(
        plain(f"{dataset['name']}: {dataset['rows']:,} rows, {len(result.features.columns)} features", "bold")
    )
    for note in (*dataset["notes"], *result.notes):
        console.print(plain(f"  {note}", "dim"))
    for reason, names in wording.left_out_by_reason(result.features).items():
        console.print(plain(f"  Left out {wording.listed(names)}: {reason[0].lower()}{reason[1:]}", "dim"))
    if result.candidates:
        best_id = clustering["clustering_id"] if clustering else None
        console.print(_candidates_table(result.candidates, best_id, wording.is_short_list(job["spec"], result)))
    if wording.shown_evidence(result):
        console.print(plain(wording.evidence_title(result)))
        console.print(_evidence_table(result))
    _show_verdict(console, result)
    if clustering:
        titles = titles_of([Column.model_validate(column) for column in dataset["columns"]])
        console.print(_clusters_table(clustering, short_titles(titles)))


def _show_verdict(console: Console, result: Result) -> None:
    recommended = result.recommended
    reasons = result.reasons or []
    if recommended:
        trust = f"{result.structure} structure, {recommended.confidence} confidence"
        headline = f"{recommended.k} clusters by {recommended.algorithm}: {trust}"
        reasons = recommended.reasons
        if recommended.expected_ari is not None:
            reasons = [*reasons, wording.expectation(recommended.expected_ari)]
    elif result.best and wording.is_cut_cloud(result):
        headline = f"One cloud, cut into {result.best.k} clusters by {result.best.algorithm}"
        reasons = [wording.ONE_CLOUD, *reasons]
    elif result.candidates:
        headline = "No groups here." if result.structure else ""
    else:
        headline = "No clustering was found."
        reasons = list(dict.fromkeys(skipped.reason for skipped in result.skipped))[:SHOWN_SKIPS]
    console.print(plain(headline, "bold"))
    for reason in reasons:
        console.print(Padding.indent(plain(reason), 2))


def _evidence_table(result: Result) -> Table:
    table = Table("", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("k", justify="right")
    table.add_column("support", justify="right")
    table.add_column("")
    table.add_column("best by")
    evidence = wording.shown_evidence(result)
    most_support = max(one.support for one in evidence)
    for one in evidence:
        bar = "#" * round(BAR_WIDTH * one.support / most_support)
        is_best = result.best is not None and one.k == result.best.k
        _add_marked_row(table, is_best, str(one.k), f"{one.support:.0%}", bar, plain(one.algorithm))
    return table


def _candidates_table(candidates: list[Candidate], best_id: str | None, is_short_list: bool) -> Table:
    """All of a short list. Otherwise every k of the best's algorithm, and the other algorithms at the best's k."""
    table = Table("", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("algorithm", overflow="fold")
    table.add_column("k", justify="right")
    focus = next((one for one in candidates if one.clustering_id == best_id), candidates[0])
    indices = [name for name in SHOWN_INDICES if name in focus.scores]
    for name in indices:
        table.add_column(name.replace("_", "\n"), justify="right", no_wrap=True)
    for candidate in candidates:
        if is_short_list or candidate.variant == focus.variant or candidate.k == focus.k:
            method = plain(_method_name(candidate, candidates))
            scores = [_format_score(candidate.scores[name].value) for name in indices]
            _add_marked_row(table, candidate.clustering_id == best_id, method, str(candidate.k), *scores)
    return table


def _add_marked_row(table: Table, is_best: bool, *cells: str | Text) -> None:
    if is_best:
        table.add_row("*", *cells, style="bold")
    else:
        table.add_row("", *cells)


def _method_name(candidate: Candidate, candidates: list[Candidate]) -> str:
    """The algorithm, with its parameters only where they tell it from another variant."""
    variants = {other.variant for other in candidates if other.algorithm == candidate.algorithm}
    return candidate.algorithm if len(variants) == 1 else candidate.variant


def _format_score(value: float | None) -> str:
    if value is None:
        return "-"
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.3f}"


def _clusters_table(clustering: Json, titles: dict[str, str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, leading=1)
    table.add_column("cluster", justify="right")
    table.add_column("rows", justify="right")
    is_weighted = "weighted_sizes" in clustering
    if is_weighted:
        table.add_column("weight", justify="right")
    table.add_column("what sets it apart", overflow="fold")

    def sizes(rows: int, weight: float) -> list[str]:
        if not is_weighted:
            return [f"{rows:,}"]
        return [f"{rows:,}", f"{figure(weight)} ({wording.weight_share(weight, clustering):.0%})"]

    for cluster in clustering["clusters"]:
        lines = [plain(cluster["name"], "bold")]
        lines += [plain(describe(descriptor, titles)) for descriptor in cluster["descriptors"][:SHOWN_DESCRIPTORS]]
        table.add_row(
            str(cluster["cluster"]), *sizes(cluster["size"], cluster.get("weighted_size", 0)), Text("\n").join(lines)
        )
    if clustering["outliers"]:
        table.add_row("-1", *sizes(clustering["outliers"], clustering.get("weighted_outliers", 0)), "outliers")
    return table

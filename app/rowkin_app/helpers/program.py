"""The program of a helper. It receives its settings, and then the name and the fields of one errand after another."""

import gc
import logging

from pydantic import BaseModel

from rowkin.errors import InvalidInput
from rowkin_app.helpers.errands import Errand
from rowkin_app.models import ModelCache
from rowkin_store import logs
from rowkin_store.child_process import ParentProcess
from rowkin_store.problems import Problem, Refusal, problem_of
from rowkin_store.settings import Settings
from rowkin_store.store import Store

log = logging.getLogger("rowkin_app.helpers")

PIECE_CHARACTERS = 2**18


class Heading(BaseModel):
    """Comes before an errand."""

    errand: str
    log_ids: dict[str, str] | None


class Piece(BaseModel):
    """Part of a reply, or the problem that takes its place."""

    text: str = ""
    is_last: bool = True
    problem: Problem | None = None


def _serve(parent: ParentProcess, store: Store, models: ModelCache) -> None:
    heading = parent.receive(Heading)
    errand = parent.receive(Errand.by_name[heading.errand])
    logs.ids.set(heading.log_ids)
    try:
        text = errand.run(store, models)
    except Exception as error:
        if not isinstance(error, Refusal | InvalidInput):
            log.exception("The request failed.")
        parent.send(Piece(problem=problem_of(error)))
        return
    for start in range(0, max(1, len(text)), PIECE_CHARACTERS):
        stop = start + PIECE_CHARACTERS
        parent.send(Piece(text=text[start:stop], is_last=stop >= len(text)))


def main() -> None:
    parent = ParentProcess()
    settings = parent.receive(Settings)
    logs.configure(settings.log_level)
    store = Store.open(settings)
    models = ModelCache(store.blobs)
    import rowkin.models.format  # noqa: F401  A spare helper loads the numeric libraries while it waits.

    gc.freeze()
    while True:
        _serve(parent, store, models)


if __name__ == "__main__":
    main()

import itertools
import threading

import pytest

from rowkin.kernels import parallel

THREADS = 3
PATIENCE = 30


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setenv("ROWKIN_THREADS", str(THREADS))


def thread_of(_):
    return threading.current_thread()


def test_answers_are_in_the_order_of_the_pieces_though_the_last_ends_first():
    ended = [threading.Event() for _ in range(THREADS)]

    def work(piece):
        if piece + 1 < THREADS:
            assert ended[piece + 1].wait(PATIENCE)
        ended[piece].set()
        return piece

    assert parallel.each(work, range(THREADS)) == list(range(THREADS))


def test_a_stream_keeps_its_order_and_reads_only_a_few_pieces_ahead():
    pieces = iter(range(1000))
    answers = parallel.stream(lambda piece: -piece, pieces)
    assert list(itertools.islice(answers, 50)) == [-piece for piece in range(50)]
    assert next(pieces) <= 50 + 2 * THREADS


def test_a_nested_call_runs_in_its_callers_thread():
    def outer(piece):
        return thread_of(piece), parallel.each(thread_of, range(4))

    # With fewer pieces than threads, a nested call that did use the pool would fail here rather than hang.
    for caller, inner in parallel.each(outer, range(THREADS - 1)):
        assert caller is not threading.current_thread()
        assert inner == [caller] * 4


def test_one_piece_or_one_thread_needs_no_pool(monkeypatch):
    here = threading.current_thread()
    assert parallel.each(thread_of, []) == []
    assert parallel.each(thread_of, [0]) == [here]
    monkeypatch.setenv("ROWKIN_THREADS", "1")
    assert parallel.each(thread_of, range(3)) == [here] * 3


def test_an_error_in_a_piece_is_raised_to_the_caller():
    with pytest.raises(ZeroDivisionError):
        parallel.each(lambda piece: 1 / piece, [2, 1, 0, 3])


def test_slices_cover_the_count_once():
    assert parallel.slices(7, 3) == [slice(0, 3), slice(3, 6), slice(6, 7)]
    assert parallel.slices(6, 3) == [slice(0, 3), slice(3, 6)]
    assert parallel.slices(0, 3) == []

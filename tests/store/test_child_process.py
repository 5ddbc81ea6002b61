"""Both ends of the child-process mechanism, on real processes."""

import os
from pathlib import Path

import psutil
import pytest

from rowkin_store.child_process import ChildDied
from tests.servers import have_ended, until
from tests.store import child_program
from tests.store.child_program import Note

PATIENCE = 60


@pytest.fixture
def start(monkeypatch):
    """Starts children, and kills them after the test."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
    children = []

    def start_one(**options):
        children.append(child_program.start(**options))
        return children[-1]

    yield start_one
    for child in children:
        child.kill()


def ask(child, command):
    child.send(Note(text=command))
    return child.receive(PATIENCE).text


def process_from(child, command):
    return psutil.Process(int(ask(child, command)))


def test_messages_arrive_whole_and_in_order(start):
    child = start()
    texts = ["plain", "two\nlines\r\u2028", "Peña 犬", "x" * 3_000_000, ""]
    for text in texts:
        child.send(Note(text=f"echo {text}"))
    assert [child.receive(PATIENCE).text for _ in texts] == texts
    assert child.receive(timeout=0.01) is None


def test_the_child_gets_its_arguments_and_both_environments(start, monkeypatch):
    monkeypatch.setenv("INHERITED", "old")
    child = start(arguments=["--flag"], environment={"ADDED": "new"})
    assert ask(child, "surroundings") == "--flag new old"


def test_messages_from_several_threads_do_not_mix(start):
    child = start()
    letters = "abcdefghijklmnop"
    child.send(Note(text=f"threads {letters}"))
    assert sorted(child.receive(PATIENCE).text for _ in letters) == [letter * 200_000 for letter in letters]


@pytest.mark.parametrize(("discard", "logged"), [(False, "from Python\nfrom native code, with no newline"), (True, "")])
def test_stray_prints_never_reach_the_parent_as_messages(start, capfd, discard, logged):
    child = start(discard_stderr=discard)
    assert ask(child, "print") == "printed"
    assert capfd.readouterr() == ("", logged)


def test_no_thread_waits_on_standard_input(start):
    """That would hang the import of SciPy on Windows."""
    assert ask(start(), "stdin") == "True"


def test_memory_follows_the_child_and_is_zero_after_it(start):
    child = start()
    ask(child, "echo loaded")
    before = child.memory
    ask(child, f"allocate {2**27}")
    assert child.memory - before == pytest.approx(2**27, rel=0.1)
    child.kill()
    assert child.memory == 0


def test_a_death_is_reported_after_the_complete_messages(start):
    child = start()
    child.send(Note(text="echo last"))
    child.send(Note(text="truncate"))
    until(lambda: not child.is_alive)
    child.send(Note(text="echo too late"))
    assert child.receive(PATIENCE).text == "last"
    for _ in range(2):
        with pytest.raises(ChildDied):
            child.receive(PATIENCE)


def test_an_uncaught_error_ends_the_child_with_only_its_traceback(start, capfd):
    child = start()
    with pytest.raises(ChildDied):
        ask(child, "raise on purpose")
    until(lambda: not child.is_alive)
    assert capfd.readouterr().err.endswith("RuntimeError: on purpose\n")


def test_kill_ends_a_child_in_native_code_and_its_helper(start):
    child = start()
    helper = process_from(child, "helper")
    ask(child, "block")
    child.kill()
    assert not child.is_alive
    assert have_ended([helper])


def test_a_child_in_native_code_and_its_helper_end_when_the_parent_is_killed(start):
    parent = start()
    ask(parent, "child")
    child = process_from(parent, "relay pid")
    helper = process_from(parent, "relay helper")
    ask(parent, "relay block")
    process_from(parent, "pid").kill()
    assert have_ended([child, helper])


def test_the_child_is_outside_the_process_group_that_gets_ctrl_c(start):
    child = process_from(start(), "pid")
    assert os.getpgid(child.pid) != os.getpgid(0)

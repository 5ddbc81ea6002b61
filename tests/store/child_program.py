"""The child that test_child_process.py starts. It carries out one command after another."""

import ctypes
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from pydantic import BaseModel

from rowkin_store.child_process import ChildProcess, ParentProcess


class Note(BaseModel):
    text: str


def start(**options):
    return ChildProcess("tests.store.child_program", Note, **options)


def serve(parent):
    held = []
    while True:
        command, _, argument = parent.receive(Note).text.partition(" ")
        match command:
            case "echo":
                parent.send(Note(text=argument))
            case "pid":
                parent.send(Note(text=str(os.getpid())))
            case "surroundings":
                parent.send(Note(text=" ".join([*sys.argv[1:], os.environ["ADDED"], os.environ["INHERITED"]])))
            case "stdin":
                parent.send(Note(text=str(os.path.samestat(os.fstat(0), os.stat(os.devnull)))))  # noqa: PTH116
            case "print":
                print("from Python", flush=True)
                os.write(1, b"from native code, with no newline")
                parent.send(Note(text="printed"))
            case "threads":
                with ThreadPoolExecutor(8) as pool:
                    pool.map(parent.send, [Note(text=letter * 200_000) for letter in argument])
            case "allocate":
                held.append(b"x" * int(argument))
                parent.send(Note(text="allocated"))
            case "helper":
                held.append(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"]))
                parent.send(Note(text=str(held[-1].pid)))
            case "block":
                parent.send(Note(text="blocking"))
                ctypes.CDLL(None).sleep(600)
            case "child":
                held.append(start())
                parent.send(Note(text="started"))
            case "relay":
                held[-1].send(Note(text=argument))
                parent.send(held[-1].receive(timeout=60))
            case "truncate":
                parent._to_parent.write(b'{"text": "cut"}')
                parent._to_parent.flush()
                os._exit(1)
            case "raise":
                raise RuntimeError(argument)


if __name__ == "__main__":
    serve(ParentProcess())

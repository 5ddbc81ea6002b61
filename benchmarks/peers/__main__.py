import importlib
import sys
import warnings

from benchmarks.harness import heading, machine, service
from benchmarks.peers.cases import CASES

warnings.simplefilter("ignore")
for group in ("indices", "algorithms", "serving"):
    importlib.import_module(f"benchmarks.peers.{group}")
print(f"{machine()}\n")
heading("Work", "Peer", "Peer's time", "rowkin", "Ratio", "Target", "Quality")
with service() as running:
    for name in sys.argv[1:] or CASES:
        CASES[name](running)

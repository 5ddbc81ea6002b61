"""rowkin beside the fastest alternatives. Give names to run only some: `python -m benchmarks.peers rock`."""

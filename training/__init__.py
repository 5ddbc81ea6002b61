"""Trains the chooser and cross-validates it: `python -m training`."""

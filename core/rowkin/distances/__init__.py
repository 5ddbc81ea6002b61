"""Distances between rows, without an n × n matrix unless one is asked for.

A `Metric` lays rows out as a `Space`. Each pass here measures from the rows of one space, its targets, to those of
another or the same, its sources. It gives an answer for each target.
"""

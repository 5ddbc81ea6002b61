"""From a table to one answer. docs/choosing.md gives the method.

`search` runs it: `pool` fits many partitions of a sample, `measures` describes each without knowing the classes, and
`chooser` turns the measures into beliefs. `short_list` picks the partitions that are fitted to all rows. `recommend`
then gives the verdict, with `ranking`, `structure`, `stability` and `reasons`. `rules` chooses by an index instead.
"""

"""The pretopological space of the PretopoMD paper (its sections 3.2 and 3.3), and the model that rests on it.

The modules follow the paper's steps:

- `networks`: the weighted graphs over the rows, each with its threshold.
- `seeds`: the small sets from which growth starts.
- `closure`: the pseudoclosure, and its iteration from a seed to a closure.
- `sets`: attraction between the resulting sets.
- `space`: the space, which holds those steps together. `cache` keeps the graphs and seeds that it builds.
- `labelling`: from clusters, which may overlap and leave rows out, to one label for each row.
- `nested`: the quasi-hierarchy.
- `model`: placing new rows, and explaining a row by the rule.

A row here is a distinct row, whose weight is the number of its copies. `rowkin.algorithms.pretopomd` searches for the
radii, thresholds and seed sizes.
"""

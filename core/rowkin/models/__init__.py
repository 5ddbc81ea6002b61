"""What a fit leaves behind: a model that places any row in a cluster, and the format that stores it.

`base` defines a `Model`. The kinds of model are:

- `centres`: k-means and its relatives, on the layout in `costs`. `fuzzy` adds the memberships of fuzzy c-means.
- `mixture`: Gaussians and multinomials, with `marginal` for gaps in correlated numbers and `latent` for clustMD.
- `radial`: KAMILA.
- `exemplars`: a vote among the fitted rows, for methods that have no rule for new ones.
- `neighbourhood`: ROCK's count of neighbours.
- `pretopology/`: PretopoMD, with its quasi-hierarchy. The hierarchy of the agglomerative methods is in `merges`.

Models that score every row against every cluster share `cost_matrix` and `memberships`.
A model may be fitted on a view of the features, such as `embedding` or `preparation`.

A `predictor` is a model with all else that a stored clustering needs: its encoder, `numbering` and `reference` rows.
`format/` writes and reads predictors. Models also travel between workers, so they are dataclasses whose fields are
dataclasses, arrays or JSON's types.
"""

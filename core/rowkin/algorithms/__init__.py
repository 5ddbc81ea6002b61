"""An algorithm is a spec and a module of the same name with `fit(spec, context, ks) -> Fits`.

It gets every requested k at once, so that a tree or a graph is built once. `ks` is empty when it is to find its own.
A module may also have `refine(spec, context, pilots)`, which gives a better `Fit` for each k's model of a pilot sample.

The modules that are not named for an algorithm hold what several of them share:

- `base`: what `fit` takes and returns.
- `seeding`, `lloyd`, `restarts` and `centres`: k-means++, Lloyd's iteration, the best of several starts, and the whole
  fit of a method with hard centres.
- `subspace` and `split_merge`: for many clusters in many numbers, the principal components in which the starts run, and
  the repair of the best one.
- `coreset`: a small weighted sample to fit in place of a large one.
- `em` and `mixture_em`: the iteration of methods with soft memberships, and its steps for mixtures.
- `agglomeration`: the nearest-neighbour chain.
- `eigenvectors`: the leading eigenvectors of a graph.
- `embeddings`: UMAP and PaCMAP.
"""

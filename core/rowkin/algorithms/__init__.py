"""An algorithm is a spec and a module of the same name with `fit(spec, context, ks) -> Fits`.

It gets every requested k at once, so that a tree or a graph is built once. `ks` is empty when it is to find its own.
"""

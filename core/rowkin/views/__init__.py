"""Decides the views in which a default sweep, or any algorithm with a `view`, sees a table.

`catalogue` names them and draws the rows to fit. The other modules each decide one part of the cleaning: `dummies`,
`screening`, `preparation` and `outliers`. What they decide is kept in the views of `rowkin.models`.
"""

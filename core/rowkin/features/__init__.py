"""From a table's cells to the arrays that algorithms and indices read.

A `Source` (source.py) is a table that can be read any number of times, in Arrow batches. choice.py decides which of its
columns are features, and `Table.read` (table.py) prepares it for a job:

1. A first pass finds each category's levels and each number's moments (survey.py). They make the `Encoder`
   (encoder.py), which is stored with a model so that new rows are read as the fitted ones were. Its features
   are sorted by what they hold (ordering.py), so that nothing depends on the order of the table's columns.
2. A second pass encodes each batch as `Features` (batch.py), and notes each row's weight and hash (hashing.py).
3. The rows of the pool are chosen: all that have weight, or for a large table a sample drawn in the order of the
   hashes, which does not depend on the order of the file.
4. The quantiles of those rows complete the encoder, with each number's bins (bins.py) and robust scale.
5. Their duplicates are merged into weighted rows. That `Sample` (sample.py) is the pool.

An algorithm fits `table.pool`, or a smaller sample of it. Whatever needs every row, such as labelling and scoring,
calls `table.total(work)`, which makes one more pass and adds up the answers for the batches (passes.py). A `View`
(view.py), such as `Famd` (famd.py), turns features into others, and `table.through(view)` is the table of those.

Shapes in this package use these words:

- numbers: the numeric and ordinal features, and after them the axes of the directions (directions.py);
- categories: the categorical and basket features, of which the "coded" ones are those that are not baskets;
- items: the levels of all the categories, numbered in one sequence (items.py).

The API's process uses source.py, choice.py and what they import, so those load no numba, scipy or scikit-learn.
"""

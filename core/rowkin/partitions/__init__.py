"""From an algorithm, or a column of labels, to a label for every row of the table."""

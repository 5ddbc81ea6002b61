"""What algorithms, indices and descriptors read from labelled rows: sums, pairs and contingency tables."""

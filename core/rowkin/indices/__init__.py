"""The validity indices, a module for each family, and the scoring of a partition by them."""

"""A finished clustering: its names, descriptors and rules, and how it compares with an earlier one."""

"""What a fit leaves behind: a model that places any row in a cluster, and the format that stores it."""

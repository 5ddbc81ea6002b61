"""One module for each kind of job. `steps` holds what several share, and `checks` refuses what cannot work."""

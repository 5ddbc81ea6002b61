"""What users can ask for: the jobs (jobs.py), and the features, algorithms and indices that they name.

The pydantic models here are public. Their names, fields, docstrings and descriptions appear in the OpenAPI file and the
docs, which `python -m scripts.generate` rewrites. These modules load no numba, scipy or scikit-learn.
"""

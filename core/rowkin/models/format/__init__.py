"""Model format 2: how predictors are stored. `docs/model-format.md` describes it.

The records in this package are the format. Each has `of`, which describes a live object, and `load`, which checks its
arrays against the encoder of the rows that it will be given, and makes the live object again. Nothing outside this
package is part of the format, so any class or field there can be renamed. Nothing in a record can.
"""

from rowkin.models.format.file import FORMAT_VERSION, read_predictors, write_predictors

__all__ = ["FORMAT_VERSION", "read_predictors", "write_predictors"]

"""How one column's cells become values, and what kind of column those make.

`evidence` tries the `notations` of numbers and times on the raw cells, `gaps` aside. From that evidence, `inference`
chooses the column's `rule`, which for text also merges `spellings`. The converted values are summed up in a `profile`,
from which `kinds` tells the column's kind.

A column may also have a `meaning`: `missing_codes`, one of the `scales` that `wording` orders, or that of `tick_boxes`.
"""

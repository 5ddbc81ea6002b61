"""Names a cluster by what is true of most of its rows and of far fewer others, such as `high income, region = west`.

- `claims`: what a name can say, and the rule for when it may.
- `categories`, `numbers`, `directions`: the claims about each kind of column.
- `choice`: which few of them make up each name.
- `vectors`: what names the clusters that differ in a vector alone.
"""

from rowkin.clusterings.names.choice import Namer, as_names, numbered_apart, without_number
from rowkin.clusterings.names.vectors import completed, likenesses

__all__ = ["Namer", "as_names", "completed", "likenesses", "numbered_apart", "without_number"]

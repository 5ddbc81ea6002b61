"""Names a cluster by what is true of most of its rows and of far fewer others, such as `high income, region = west`.

- `claims`: what a name can say, and the rule for when it may.
- `categories`, `numbers`: the claims about each kind of column.
- `choice`: which few of them make up each name.
"""

from rowkin.clusterings.names.choice import Namer, numbered_apart, without_number

__all__ = ["Namer", "numbered_apart", "without_number"]

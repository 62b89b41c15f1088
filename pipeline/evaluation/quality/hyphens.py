"""Undoing Moses' hyphen splitting, since published scores count `t-shirt` as one word."""

import re

SPLIT_HYPHEN = re.compile(r"\s*@-@\s*")


def rejoin_hyphens(line: str) -> str:
    """`t @-@ shirt` becomes `t-shirt`. A model may also leave `@-@` at either end of a line."""
    return SPLIT_HYPHEN.sub("-", line)

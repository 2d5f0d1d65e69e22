"""One file per family: the only place that knows its tags, token layout and layer names."""

from polygraft.models.families.base import Family, FeedForward, Stack

__all__ = ["Family", "FeedForward", "Stack"]

"""From a decoder of single sentences to a translator of whatever users have: paragraphs, messages, markup."""

from polygraft.translation.lines import route, translate_lines

__all__ = ["route", "translate_lines"]

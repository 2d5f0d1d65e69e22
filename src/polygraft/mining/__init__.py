"""Find sentence pairs in unaligned text: embed, search, score by margin, match one to one, and cut."""

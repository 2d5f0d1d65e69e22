"""What differs between writing systems."""

# No space between words.
UNSPACED_SCRIPTS = frozenset({"Hans", "Hant", "Jpan", "Thai", "Laoo", "Khmr", "Mymr", "Tibt"})
# No space between sentences either.
SOLID_SCRIPTS = frozenset({"Hans", "Hant", "Jpan"})
# The characters of the unspaced scripts, for use inside a regular expression's character class.
UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"

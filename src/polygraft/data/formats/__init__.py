"""One reader per file format. Each streams `Row`s, and leaves the choice of languages to its caller."""

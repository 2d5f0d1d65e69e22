"""Languages, errors, files and stored results: what every other part shares. No torch."""

"""Read, clean and split parallel text. No torch."""

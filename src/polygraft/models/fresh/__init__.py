"""A checkpoint from nothing: its vocabulary, and random weights."""

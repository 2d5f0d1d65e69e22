"""Loading, decoding, growing, saving and exporting the checkpoints of five model families."""

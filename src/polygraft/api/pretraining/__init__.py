"""The steps of `train`."""

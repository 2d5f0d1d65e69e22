"""The phases of `compare`."""

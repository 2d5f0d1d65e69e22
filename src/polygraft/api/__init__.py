"""One function per command, wiring the parts together."""

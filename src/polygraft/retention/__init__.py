"""Keeping what the base can do: what to keep, text to rehearse it on, and the audit against the budget."""

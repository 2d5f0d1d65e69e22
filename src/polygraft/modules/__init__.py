"""What attaches to a model for a time: attach, fold, save, load."""

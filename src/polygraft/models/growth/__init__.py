"""The steps of `vocabulary.extend`: choose new pieces, write them into the tokenizer, and start their rows."""

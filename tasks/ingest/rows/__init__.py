"""One batch of a file: parsed, selected and validated."""

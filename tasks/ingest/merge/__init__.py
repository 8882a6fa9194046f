"""From the valid rows of all files to the canonical tables."""

"""The results folder: assembling, publishing, opening and pruning runs."""

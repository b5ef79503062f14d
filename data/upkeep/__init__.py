"""Looking after a dataset: checking, repairing, withdrawing, renaming, merging and publishing."""

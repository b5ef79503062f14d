"""From a model and some trials to a posterior. Fits, comparisons and recovery all use it."""

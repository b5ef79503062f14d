"""Listeners' answers, from any source, as one table of trials."""

"""Summaries of answers that need no model."""

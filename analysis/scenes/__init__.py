"""Separating recordings, and scoring the result."""

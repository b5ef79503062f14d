"""Binaural scenes mixed from recordings."""

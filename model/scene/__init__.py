"""Separating a sound into sources."""

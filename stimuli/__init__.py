"""Tone sequences, paradigms and their sound."""

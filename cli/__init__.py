"""Argument parsing. Commands import their work when called, so that help is instant."""

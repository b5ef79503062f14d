"""Fits, figures and reports."""

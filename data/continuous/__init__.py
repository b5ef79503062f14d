"""Continuous reports, from keys, samples or holds to phases."""

"""Chinese-restaurant clustering of tones, and the observers built on it."""

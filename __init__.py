"""Auditory streaming research: stimuli, listening experiments and Bayesian model fits."""

"""Figures, one module for each subject."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import answers, d_primes, effects, parameters, style

__all__ = ["answers", "d_primes", "effects", "parameters", "style"]


def __getattr__(name: str) -> ModuleType:
    """`plots.style` and the rest load at first use, so that a fit does not wait for Matplotlib."""
    if name not in __all__:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return import_module(f".{name}", __name__)

"""DTE's modules, for use in your own transformer. They load none of the platform."""

from .components.ranker.burst import Bursts
from .components.ranker.dte import Dte, MacroTemporal, MicroSequential
from .components.ranker.timeline import Timeline

__all__ = ["Bursts", "Dte", "MacroTemporal", "MicroSequential", "Timeline"]

"""Simulated faces for training: any number of people, with exact landmarks, head pose and facial actions."""

from .acting import DRIVERS, Act, Performance
from .head import Head
from .people import Person, Population
from .scene import Rendering, Scene, render

__all__ = ["DRIVERS", "Act", "Head", "Performance", "Person", "Population", "Rendering", "Scene", "render"]

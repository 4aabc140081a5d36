"""A seeded, procedural tunnel lining, its defects, and what a camera sees of it."""

from sim.lining.defects import Defect
from sim.lining.lining import Lining
from sim.lining.renderer import Renderer
from sim.lining.samples import write_samples
from sim.lining.small_frames import write_scenes

__all__ = ["Defect", "Lining", "Renderer", "write_samples", "write_scenes"]

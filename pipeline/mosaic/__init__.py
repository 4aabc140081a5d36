"""Pictures of the unrolled lining, made from a run's frames."""

from pipeline.mosaic.stitching import Mosaic as Mosaic

"""Makes a run from images that something else captured."""

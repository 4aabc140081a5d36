"""Geometry: lens, mounting, lining surface, odometry and chainage."""

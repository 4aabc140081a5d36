"""Crack width, from the raw pixels across a centreline."""

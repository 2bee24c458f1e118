"""Lava, Loihi 2 and its limits."""

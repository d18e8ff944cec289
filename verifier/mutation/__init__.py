"""Planting bugs in lutui's own code, to show that the checks catch them."""

"""Grids of runs, their store, and the figures made from them."""

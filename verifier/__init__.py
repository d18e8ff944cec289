"""Hunts for violations of the claims that algorithms declare."""

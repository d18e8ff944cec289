"""Choosing random and adversarial traces on which to check the claims."""

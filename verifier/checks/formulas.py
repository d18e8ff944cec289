"""The former home of `verifier.formulas`."""

from verifier.formulas import formula_of

__all__ = ["formula_of"]

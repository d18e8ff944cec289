"""A module for each command of the verifier. Each yields its report so far, again and again."""

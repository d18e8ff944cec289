"""What happens to a counterexample: it is shrunk, repeated, and saved."""

"""Users' own classes: loading them, and giving each of their runs a process of its own."""

"""What the replay screen shows, with no Textual: a run, and the ways to travel through it."""

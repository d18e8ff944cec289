"""Plumbing that knows nothing of lists: errors, text, files, progress, threads and processes."""

"""How the engine's one source runs: as plain Python with numpy, or compiled by numba."""

"""Running many tasks: in this process, on every core, or on a cluster."""

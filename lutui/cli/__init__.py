"""The `lutui` command. `--help` imports every subcommand, so each imports what is slow inside."""

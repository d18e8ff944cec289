"""Lists, moves, costs, coins and runners: what every algorithm stands on. No I/O and no UI."""

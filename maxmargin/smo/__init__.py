"""The working-set solver for the dual."""

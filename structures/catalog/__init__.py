"""The built-in structures, one to a file."""

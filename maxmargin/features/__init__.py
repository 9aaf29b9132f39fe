"""Feature strings, dicts and raw columns as sparse rows, with a name for every feature."""

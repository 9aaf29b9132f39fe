"""The races that `peers.py` runs."""

"""Parameters, threads, frames and warnings."""

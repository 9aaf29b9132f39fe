"""The `maxmargin` command. Commands import what is heavy when they run, so that help is quick."""

from maxmargin.cli.app import main

__all__ = ["main"]

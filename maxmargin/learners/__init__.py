"""Estimators. Each reads a `Problem`, and shares prediction and saving with the rest."""

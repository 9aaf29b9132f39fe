"""Examples as structure, features, loss and gold: the one thing that every learner reads."""

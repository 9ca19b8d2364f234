"""Small runs, from generated data to a score, which show that the models learn in context."""

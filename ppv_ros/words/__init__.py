"""Features -> visual and geometric words; the default models and their training."""

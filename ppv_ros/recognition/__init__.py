"""Words -> votes -> cliques -> an answer with its confidence."""

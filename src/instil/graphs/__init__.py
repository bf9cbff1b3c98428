"""Knowledge graphs: embeddings, rules for them, and mining."""

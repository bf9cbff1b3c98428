"""What can be said of a circuit without training, and the circuit as rules again."""

"""The logics, and the circuit as a torch module."""

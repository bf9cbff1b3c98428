"""KBANN: rules to a network, and that network back to rules."""

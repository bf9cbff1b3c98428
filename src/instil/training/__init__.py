"""The one trainer: a population of modules, and the choice among candidates."""

"""The ways to make a predictor from rows and rules, behind one interface."""

"""scikit-learn estimators, their explanations, and their files."""

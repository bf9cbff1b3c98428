"""Knowledge and a network to an educated module and its loss."""

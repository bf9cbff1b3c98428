"""First-order programs as differentiable modules, and fibred networks."""

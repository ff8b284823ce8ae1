"""Users' own Python functions: naming them, telling when they have changed, and calling them."""

"""How groups of cases differ on their way to a goal, and where in the graph."""

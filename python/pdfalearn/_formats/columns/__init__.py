"""Columns of cells that can say where each value stands. All the stages share these types."""

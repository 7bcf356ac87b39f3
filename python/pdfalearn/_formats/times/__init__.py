"""Turns a column of any type into times."""

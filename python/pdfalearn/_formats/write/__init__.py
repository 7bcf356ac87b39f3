"""Samples as frames and files."""

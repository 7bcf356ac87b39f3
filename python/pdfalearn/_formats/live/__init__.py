"""Follows a growing file or a pipe, and reads each new chunk as a small batch."""

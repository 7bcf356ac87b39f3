"""The third stage: a table's columns get their roles, and become `Events`."""

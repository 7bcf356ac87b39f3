"""The last stage: events are selected, put in order, and become a sample."""

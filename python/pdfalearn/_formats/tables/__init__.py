"""The second stage: each format with columns becomes a `Table`, whose columns have names."""

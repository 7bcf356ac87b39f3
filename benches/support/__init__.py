"""What the benchmarks share: timing, tables, baselines and the public data sets."""

"""What tests and benchmarks share: known automata, generated logs and slow reference code."""

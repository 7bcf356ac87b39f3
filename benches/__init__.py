"""The benchmarks. Run `python -m benches` in the checkout to list them."""

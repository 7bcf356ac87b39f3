"""The tests. This is a package so that they and the benchmarks can import `tests.support`."""

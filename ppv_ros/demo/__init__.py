"""A synthetic route, for the demo, the tests and the benchmarks."""

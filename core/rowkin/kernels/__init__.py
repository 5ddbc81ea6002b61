"""What hot loops are built from: compilation, SIMD lanes, the thread pool, array types, sums by label and caches."""

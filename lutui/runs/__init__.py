"""A trace, its predictor and the algorithms, put together: what each of them pays."""

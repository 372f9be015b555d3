"""Measures what a camera costs, beside its peers on the same streams: `./run bench cameras`."""

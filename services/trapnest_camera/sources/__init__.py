"""Each kind of source has a `watch(context)` function, which runs until it is stopped or raises what went wrong."""

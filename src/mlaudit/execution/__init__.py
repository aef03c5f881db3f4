"""Running fits: in this process, in workers, from the cache or on Dask."""

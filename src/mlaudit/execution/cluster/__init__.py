"""Running on a Dask cluster. No other package imports Dask."""

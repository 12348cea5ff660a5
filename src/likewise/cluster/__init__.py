"""The same kernels over Dask partitions."""

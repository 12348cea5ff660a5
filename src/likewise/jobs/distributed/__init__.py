"""The jobs that run on a table in parts. Dask is imported here and below, and only when such a table is given."""

"""Many runs at once, on a Dask cluster. Workers only read; the command alone writes the results."""

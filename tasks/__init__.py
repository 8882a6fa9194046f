"""The steps of a study and what they stand on: settings, the store and Dask."""

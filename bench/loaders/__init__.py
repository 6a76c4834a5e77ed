"""One file per loader. Each has a context manager `opened(task, **setting)`, which gives a `Turn`."""

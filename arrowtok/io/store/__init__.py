"""Files on a local disk or at any fsspec address."""

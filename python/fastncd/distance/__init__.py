"""Distance options, the prepared corpus, `ncd` and `cdist`."""

"""The estimators that search for nearest neighbours."""

"""The classifiers that keep a model of each class."""

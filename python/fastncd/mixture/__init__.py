"""A classifier that learns how to weigh code lengths and compression distances."""

from fastncd.mixture.classifier import MixtureClassifier

__all__ = ["MixtureClassifier"]

"""A classifier that learns how to weigh code lengths and compression distances."""

from fastncd.class_models.mixture.classifier import MixtureClassifier

__all__ = ["MixtureClassifier"]

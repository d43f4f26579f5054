"""Predicting a file of any size, batch by batch, so that a crash loses almost nothing."""

from fastncd.batch.job import Summary, predict_table
from fastncd.batch.predictor import Predictor

__all__ = ["Predictor", "Summary", "predict_table"]

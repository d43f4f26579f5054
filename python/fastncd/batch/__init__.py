"""Predicting or searching a file of any size, batch by batch, so that a crash loses little."""

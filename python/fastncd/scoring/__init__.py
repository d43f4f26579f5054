"""Scores, folds and the check for duplicates, which comparing, evaluating and auditing share."""

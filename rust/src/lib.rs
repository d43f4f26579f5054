//! Normalized compression distance.

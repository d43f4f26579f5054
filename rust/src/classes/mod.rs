//! Models that price a text under each class.

"""Hierarchical clustering of texts by compression distance, as a picture or in Newick format."""

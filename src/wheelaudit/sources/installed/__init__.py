"""Installed environments: finding them in a tree, and reading their distributions and surroundings."""

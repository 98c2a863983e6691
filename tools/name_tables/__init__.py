"""Builds the tables of names that systems and Pythons provide. Run by scripts/build-name-tables."""

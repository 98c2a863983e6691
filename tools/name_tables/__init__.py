"""Builds the tables of names that systems and Pythons define. Run by scripts/build-name-tables."""

"""Distributions as they are installed together: which environments to build, and finding those on disk."""

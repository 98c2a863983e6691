"""The files of a release taken together: which wheel pip picks, where it runs, what changed."""

"""What the dynamic loaders would do with the installed files."""

"""The reader of PE files."""

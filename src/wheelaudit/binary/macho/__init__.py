"""The reader of Mach-O files."""

"""The reader of ELF files."""

"""File names, core metadata, RECORD, requirements and entry points."""

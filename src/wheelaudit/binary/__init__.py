"""Libraries and programs: one model, and a reader for each format."""

"""Whatever lists members and gives their bytes, and the one pass over it. All threads are here."""

"""Looking symbols up, and telling a fault from doubt where one is not found."""

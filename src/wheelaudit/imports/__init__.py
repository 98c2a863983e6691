"""What Python would do on importing a package, worked out from its source without running it."""

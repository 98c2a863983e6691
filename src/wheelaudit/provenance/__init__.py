"""Where the bytes came from and where they go: checksums, artifacts, attestations and the index."""

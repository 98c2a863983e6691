"""Device code inside libraries. docs/contributing/gpu.md describes the byte layouts."""

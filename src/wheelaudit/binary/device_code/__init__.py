"""Device code inside libraries. docs/gpu.md describes the byte layouts."""

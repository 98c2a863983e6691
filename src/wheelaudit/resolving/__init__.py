"""`--resolve`: the environments that users will get from an index, as uv resolves them."""

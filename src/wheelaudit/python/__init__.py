"""A distribution's modules, their imports and their syntax."""

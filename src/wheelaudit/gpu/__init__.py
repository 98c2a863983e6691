"""Variants, which GPUs their device code covers, and the drivers that it needs."""

"""Segmentation models, as their `model.toml` files describe them."""

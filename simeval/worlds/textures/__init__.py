"""Procedural textures. Most are the same in every scene, which colours them, so each is painted once a process."""

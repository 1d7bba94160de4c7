"""Simulation-in-the-loop evaluation of robot segmentation models."""

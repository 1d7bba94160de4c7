"""Labelled images on disk: one module a format, all read as a `Dataset`."""

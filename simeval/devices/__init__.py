"""The computers that models are timed for."""

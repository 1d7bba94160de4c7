"""This package fits a world to the photographs of a site."""

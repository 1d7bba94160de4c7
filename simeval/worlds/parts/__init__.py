"""The things that worlds are furnished with."""

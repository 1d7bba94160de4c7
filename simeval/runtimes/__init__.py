"""From an image to a mask: preprocess, infer, postprocess; and the agent that does so on a board.

This package stands alone so that it can be copied to a robot's computer: Python 3.8 syntax, relative imports, and only
NumPy, the runtime in use, and OpenCV where there is one.
"""

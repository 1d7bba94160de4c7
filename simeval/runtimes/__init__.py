"""From an image to a mask: preprocess, infer, postprocess.

This package stands alone so that it can be copied to a robot's computer: Python 3.8 syntax, relative imports, and only
NumPy, OpenCV and the runtime in use.
"""

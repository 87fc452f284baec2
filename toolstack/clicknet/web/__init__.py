"""The live page of `clicknet web`. It reaches the lab through the public Python API alone."""

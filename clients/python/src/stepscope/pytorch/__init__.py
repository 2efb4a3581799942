"""The PyTorch client: it watches each step cheaply, and looks closer at one that seems wrong."""

"""The IPython extension: `%load_ext stepscope` watches every cell, and `%stepscope` shows the page."""

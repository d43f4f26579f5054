"""Text classification by compression, with exactly gzip's numbers.

``__init__.pyi`` lists the public names. Each is imported on first use, so distances need NumPy
only, and the command's help does not even need that.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Frugal spends language-model samples only where they change the conclusion.

The public API is the names in `__init__.pyi`, described in docs/python.md. All other submodules are internal.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

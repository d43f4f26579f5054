"""The interface of the npc-gzip package, version 0.1.1, under the same module paths.

Write ``fastncd.compat.npc_gzip`` where you wrote ``npc_gzip``. The migration page of the manual
lists what differs.
"""

# ruff: noqa: F401, F403
from . import aggregations, compressors, knn_classifier
from .distance import *
from .exceptions import *
from .utils import *

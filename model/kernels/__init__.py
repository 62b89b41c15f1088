"""Fast stand-ins for plain code. Each has a test against the plain one."""

from simmt.model.kernels.functions import Mask, attend, best_columns, causal_mask, dropout, laid_out
from simmt.model.kernels.products import linear, product

__all__ = [
    "Mask",
    "attend",
    "best_columns",
    "causal_mask",
    "dropout",
    "laid_out",
    "linear",
    "product",
]

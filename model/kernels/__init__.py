"""Fast stand-ins for plain code. Each has a test against the plain one."""

from simmt.model.kernels.functions import attend, best_columns, dropout
from simmt.model.kernels.products import linear, product

__all__ = ["attend", "best_columns", "dropout", "linear", "product"]

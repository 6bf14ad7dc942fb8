"""How many tokens can a model hold?"""

from ._inspection import ModelInfo, inspect_model
from ._safetensors import Tensor

__all__ = ["ModelInfo", "Tensor", "inspect_model"]

"""Would a vocabulary of your own do better?"""

from ._training import TrainingReport, train

__all__ = ["TrainingReport", "train"]

"""Making and keeping models: data sets, training, evaluation and the model file."""

from .store import load_model, save_model

__all__ = ["load_model", "save_model"]

"""Descriptors and classifiers as scikit-learn estimators. A fitted classifier's `compiled_` runs without it."""

from .features import ClipFeatures
from .genetic import GeneticSVM, InParts
from .simple import LinearDiscriminant, NearestNeighbours, WithPCA
from .steps import ClipPooling, NuisanceProjection
from .svm import PairwiseSVM

__all__ = [
    "ClipFeatures",
    "ClipPooling",
    "GeneticSVM",
    "InParts",
    "LinearDiscriminant",
    "NearestNeighbours",
    "NuisanceProjection",
    "PairwiseSVM",
    "WithPCA",
]

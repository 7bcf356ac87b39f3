"""Estimators for scikit-learn, over lists of traces. They need `pip install "pdfalearn[sklearn]"`.

`X` is a `Sample`, or a sequence of traces. A `Sample` keeps its counts, marks and times through
scikit-learn's splits. Whole `sample_weight`s are counts. Other weights are scaled to a mean of 1,
and rounded to counts at random.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, ClusterMixin, TransformerMixin
except ImportError as error:
    raise ImportError('pdfalearn.sklearn needs: pip install "pdfalearn[sklearn]"') from error
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from ._classify.classifier import Classifier
from ._classify.cluster import cluster
from ._classify.matrix import softmax
from ._data.sample import Sample, Words, as_sample
from ._learn.learner import learn
from ._model.tables import state_names
from ._native import walk
from ._util.job import job

__all__ = ["PDFAClassifier", "PDFAClusterer", "StateFeatures"]


class _OverTraces(BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        return tags


def _seed(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**31))


def _counts(sample: Sample, sample_weight: ArrayLike | None, seed: int) -> NDArray[np.int64]:
    """How many traces each row stands for, with its weight."""
    if sample_weight is None:
        return sample.counts
    weights = np.asarray(sample_weight, float)
    if weights.shape != (len(sample),):
        raise ValueError(f"sample_weight has the shape {weights.shape}, for {len(sample)} rows")
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise ValueError("sample_weight must be finite, at least 0, and not all zero")
    if (weights == weights.round()).all():
        return sample.counts * weights.astype(np.int64)
    shares = weights * sample.counts / (weights @ sample.counts)
    # Systematic rounding keeps the total, and each row's count on average.
    ends = (
        np.cumsum(shares * sample.counts[weights > 0].sum()) + np.random.default_rng(seed).random()
    )
    return np.asarray(np.diff(np.floor(ends), prepend=0), np.int64)


def _weights(sample: Sample, sample_weight: ArrayLike | None) -> NDArray[Any]:
    return np.asarray(sample.counts * np.asarray(1 if sample_weight is None else sample_weight))


class PDFAClassifier(ClassifierMixin, _OverTraces):  # type: ignore[misc]
    """`Classifier` as an estimator.

    Args:
        max_states: The most states that a class's model may have.
        complete: Whether the traces to predict have ended.
        random_state: Decides which traces are held out together.
        threads: By default every core.

    Attributes:
        classes_: The labels.
        classifier_: The fitted `Classifier`.
    """

    def __init__(
        self,
        *,
        max_states: int | None = None,
        complete: bool = True,
        random_state: Any = 0,
        threads: int | None = None,
    ) -> None:
        self.max_states, self.complete = max_states, complete
        self.random_state, self.threads = random_state, threads

    def fit(self, X: Words, y: ArrayLike, sample_weight: ArrayLike | None = None) -> PDFAClassifier:
        """Learn from the traces `X` and their labels `y`."""
        sample, labels, seed = as_sample(X), column_or_1d(y, warn=True), _seed(self.random_state)
        check_classification_targets(labels)
        check_consistent_length(sample, labels)
        counts = _counts(sample, sample_weight, seed)
        self.classes_, kept = np.unique(labels), labels[counts > 0]
        # A class whose traces all have no weight keeps its column, with probability 0.
        self._columns = self.classes_.searchsorted(np.unique(kept))
        self.classifier_ = Classifier.fit(
            sample._part(counts), kept, max_states=self.max_states, seed=seed, threads=self.threads
        )
        return self

    def predict_proba(self, X: Words) -> NDArray[np.float64]:
        """The probability of each of `classes_` for each trace."""
        check_is_fitted(self)
        found = self.classifier_.predict_proba(X, self.complete, threads=self.threads)
        chances = np.zeros((len(found), len(self.classes_)))
        chances[:, self._columns] = found
        return chances

    def predict(self, X: Words) -> NDArray[Any]:
        """The likeliest label of each trace."""
        best = self.predict_proba(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[best]
        return labels

    def score(self, X: Words, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy. The rows of a `Sample` weigh by their counts."""
        sample = as_sample(X)
        return float(super().score(sample, y, _weights(sample, sample_weight)))


class PDFAClusterer(ClusterMixin, _OverTraces):  # type: ignore[misc]
    """`cluster` as an estimator.

    Args:
        n_clusters: The number of kinds. By default it is chosen.
        max_states: The most states that a kind's model may have.
        random_state: Decides where the search starts.
        threads: By default every core.

    Attributes:
        labels_: The kind of each training trace.
        n_clusters_: The number of kinds.
        classifier_: The `Classifier` of the kinds.
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        max_states: int | None = 100,
        random_state: Any = 0,
        threads: int | None = None,
    ) -> None:
        self.n_clusters, self.max_states = n_clusters, max_states
        self.random_state, self.threads = random_state, threads

    def fit(self, X: Words, y: Any = None, sample_weight: ArrayLike | None = None) -> PDFAClusterer:
        """Find the kinds among the traces `X`."""
        sample, seed = as_sample(X), _seed(self.random_state)
        weighted = sample._part(_counts(sample, sample_weight, seed))
        self.classifier_ = cluster(
            weighted, self.n_clusters, max_states=self.max_states, seed=seed, threads=self.threads
        )
        self.n_clusters_, self.labels_ = len(self.classifier_.classes), self.predict(sample)
        return self

    def predict_proba(self, X: Words) -> NDArray[np.float64]:
        """The probability of each kind for each trace."""
        check_is_fitted(self)
        return self.classifier_.predict_proba(X, threads=self.threads)

    def predict(self, X: Words) -> NDArray[np.intp]:
        """The likeliest kind of each trace."""
        kinds: NDArray[np.intp] = self.predict_proba(X).argmax(axis=1)
        return kinds

    def score(self, X: Words, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """The mean log probability of a trace, without the symbols that training lacked."""
        check_is_fitted(self)
        kinds, known = self.classifier_, {str(symbol) for symbol in self.classifier_.symbols}
        sample = as_sample(X).without_marks().map(lambda own: own if str(own) in known else None)
        scores = [model.log_probability(sample, threads=self.threads) for model in kinds.models]
        totals = softmax(np.column_stack(scores) + np.log(kinds.shares))[1]
        return float(np.average(totals, weights=_weights(sample, sample_weight)))


class StateFeatures(TransformerMixin, _OverTraces):  # type: ignore[misc]
    """Turns a trace into numbers: how often it visits each state of a learned model, and its last.

    A symbol that training lacked leaves the state as it is.

    Args:
        max_states: The most states that the model may have.
        threads: By default every core.

    Attributes:
        model_: The learned model.
    """

    def __init__(self, *, max_states: int | None = 100, threads: int | None = None) -> None:
        self.max_states, self.threads = max_states, threads

    def fit(self, X: Words, y: Any = None, sample_weight: ArrayLike | None = None) -> StateFeatures:
        """Learn the model of the traces `X`."""
        sample = as_sample(X)
        weighted = sample._part(_counts(sample, sample_weight, 0))
        self.model_ = learn(weighted, max_states=self.max_states, threads=self.threads)
        return self

    def transform(self, X: Words) -> NDArray[np.float64]:
        """A row for each trace: its visits to each state, and then a 1 for its last state."""
        check_is_fitted(self)
        sample, size = Sample(self.model_._as_sample(X), unfinished=False), self.model_.nb_states
        states = walk.states(self.model_._core, sample._core, job("walking", self.threads))
        rows, lengths = np.arange(len(sample)), np.diff(sample.offsets)
        features = np.zeros((len(sample), 2 * size))
        np.add.at(features, (np.repeat(rows, lengths + 1), states), 1)
        features[rows, size + states[sample.offsets[1:] + rows]] = 1
        return features

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """The names of the columns, from those of the states."""
        check_is_fitted(self)
        names = state_names(self.model_._graph)
        return np.array(
            [f"{verb} {name}" for verb in ("visits", "stops at") for name in names], object
        )

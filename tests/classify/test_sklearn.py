import pickle

import numpy as np
import pandas as pd
import pytest
from pdfalearn import Sample
from pdfalearn.sklearn import PDFAClassifier, PDFAClusterer, StateFeatures
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline

TRACES = [["a", "b"] * n for n in range(1, 11)] + [["c", "b"] * n for n in range(1, 11)]
LABELS = np.repeat(["x", "y"], 10)


@pytest.mark.parametrize("container", [list, Sample, pd.Series])
def test_cross_validation_and_pipelines(container):
    pipeline = make_pipeline(StateFeatures(), LogisticRegression(C=100))
    for estimator in PDFAClassifier(), pipeline:
        assert cross_val_score(estimator, container(TRACES), LABELS, cv=2).mean() == 1


def test_grid_search():
    search = GridSearchCV(PDFAClassifier(), {"max_states": [1, 5]}, cv=2, scoring="roc_auc")
    assert search.fit(TRACES, LABELS, sample_weight=np.ones(20)).best_score_ == 1
    folds = [(np.arange(0, 20, 2), np.arange(1, 20, 2))]
    search = GridSearchCV(PDFAClusterer(), {"n_clusters": [1, 2]}, cv=folds).fit(TRACES)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()


@pytest.mark.parametrize("estimator", [PDFAClassifier(), PDFAClusterer(2), StateFeatures()])
def test_cloning_and_pickling(estimator):
    method = "predict_proba" if hasattr(estimator, "predict_proba") else "transform"
    with pytest.raises(NotFittedError):
        getattr(estimator, method)(TRACES)
    fitted = clone(estimator).fit(TRACES, LABELS)
    for twin in pickle.loads(pickle.dumps(fitted)), clone(fitted).fit(TRACES, LABELS):
        assert np.array_equal(getattr(twin, method)(TRACES), getattr(fitted, method)(TRACES))


@pytest.mark.parametrize("weights", [[9, 1, 0], [0.09, 0.01, 0]])
def test_weights_count(weights):
    labels, weights = np.repeat([0, 1, 2], 200), np.repeat(weights, 200)
    fitted = PDFAClassifier().fit(["ab"] * 600, labels, sample_weight=weights)
    assert fitted.predict_proba(["ab"])[0] == pytest.approx([0.9, 0.1, 0], abs=0.02)


def test_a_split_keeps_counts_and_marks():
    sample = Sample(["ab", "ac"] * 4, counts=[99, 1] * 4, marks=[[1, 2], [3, 4]] * 4)
    train, test = train_test_split(sample, test_size=0.5, shuffle=False)
    assert (train, test) == (sample[:4], sample[4:])
    assert (train.total, train.marks[1]) == (200, (3, 4))


def test_state_features_count_visits():
    features = StateFeatures().fit(TRACES)
    found, size = features.transform([["a", "b"], [], ["z"]]), features.model_.nb_states
    assert found[:, :size].sum(axis=1).tolist() == [3, 1, 2]
    assert found[:, size:].argmax(axis=1).tolist() == [features.model_.state_after("ab"), 0, 0]
    assert len(set(features.get_feature_names_out())) == 2 * size

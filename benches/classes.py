"""Classifying, finding kinds, and the false findings of `breakdown`."""

import gzip
import json
import time
from pathlib import Path

import numpy as np
import polars as pl
from pdfalearn import Classifier, Sample, breakdown, cluster, read
from pdfalearn.sklearn import PDFAClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import normalized_mutual_info_score, recall_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benches.support.common import scaled, table
from tests.support import processes
from tests.support.kinds import likeliest, mixed, planted_models


def lines(path: Path) -> list[str]:
    return gzip.decompress(path.read_bytes()).decode().splitlines()


def with_mean(rows: list[list]) -> list[list[str]]:
    mean = ["mean", *np.mean([row[1:] for row in rows], axis=0)]
    return [[row[0], *(f"{figure:.3f}" for figure in row[1:])] for row in [*rows, mean]]


def stamina_score(path: Path, flipped: float) -> tuple[float, float]:
    """The harmonic mean of the classes' accuracies on unseen traces, and the processor time."""
    rows = [(tuple(words[2:]), int(words[0])) for words in map(str.split, lines(path)[1:])]
    test = dict(sorted(set(rows))[4::5])
    traces, labels = zip(*(row for row in rows if row[0] not in test), strict=True)
    labels = labels ^ (np.random.default_rng(0).random(len(labels)) < flipped)
    start = time.process_time()
    predicted = Classifier.fit(traces, labels).predict(list(test))
    seconds = time.process_time() - start
    a, b = recall_score(list(test.values()), predicted, average=None)
    return 2 * a * b / (a + b), seconds


@table("problem", "score", "processor seconds", "with 5% of the labels flipped")
def stamina(data: Path):
    paths = {int(path.name.split(".")[0]): path for path in (data / "stamina").glob("*.gz")}
    return with_mean(
        [[n, *stamina_score(paths[n], 0), stamina_score(paths[n], 0.05)[0]] for n in sorted(paths)]
    )


def labelled_sets(data: Path):
    for path in sorted((data / "labelled").glob("*.tsv.gz")):
        labels, texts = zip(*(line.split("\t") for line in lines(path)), strict=True)
        yield path.name.split(".")[0], list(texts), np.array(labels)


@table("set", "accuracy", "an SVM on 1- to 3-grams")
def accuracy(data: Path):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    grams = TfidfVectorizer(token_pattern=r"\S+", ngram_range=(1, 3), sublinear_tf=True)
    svm = make_pipeline(grams, LinearSVC(C=10))

    def row(name, texts, labels):
        ours = cross_val_score(PDFAClassifier(), [t.split() for t in texts], labels, cv=folds)
        return [name, ours.mean(), cross_val_score(svm, texts, labels, cv=folds).mean()]

    return with_mean([row(*own) for own in labelled_sets(data)])


@table("steps seen", "runs", "AUC", "calibration error")
def running(data: Path):
    """Whole runs are learned from, in five folds by task. The error is over ten equal bins."""
    runs = pl.read_csv(data / "agents" / "intercode_sql.csv.gz")
    traces, solved = [json.loads(steps) for steps in runs["steps"]], runs["solved"].to_numpy()
    sample, folds = Sample(traces), runs["task"].to_numpy() % 5
    fitted = [Classifier.fit(sample[folds != fold], solved[folds != fold]) for fold in range(5)]
    for steps in 1, 2, 4:
        rows = np.flatnonzero(np.diff(sample.offsets) > steps)
        starts = Sample([traces[row][:steps] for row in rows])
        by_fold = np.array([own.predict_proba(starts, complete=False)[:, 1] for own in fitted])
        chances = by_fold[folds[rows], np.arange(len(rows))]
        bins = np.quantile(chances, np.arange(1, 10) / 10).searchsorted(chances)
        error = np.abs(np.bincount(bins, chances - solved[rows])).sum() / len(rows)
        yield steps, len(rows), f"{roc_auc_score(solved[rows], chances):.3f}", f"{error:.3f}"


@table("kinds", "they differ in", "draws", "right number", "share of the true models' NMI")
def planted():
    draws = scaled(3, 1)
    for kinds, change in (
        (1, "both"),
        (2, "both"),
        (3, "both"),
        (3, "target"),
        (3, "odds"),
        (5, "both"),
    ):
        right, ours, best = 0, 0.0, 0.0
        for seed in range(100, 100 + draws):
            models = planted_models(seed, kinds, change)
            sample, truth = mixed(models, scaled(3000, 60), seed)
            found = cluster(sample)
            right += len(found.classes) == kinds
            ours += normalized_mutual_info_score(truth, found.predict(sample))
            best += normalized_mutual_info_score(truth, likeliest(models, sample))
        yield kinds, change, draws, right, f"{ours / best:.0%}" if kinds > 1 else ""


@table("set", "NMI, given the number of classes")
def kinds(data: Path):
    def row(name, texts, labels):
        sample = Sample([text.split() for text in texts])
        found = cluster(sample, len(set(labels))).predict(sample)
        return [name, normalized_mutual_info_score(labels, found)]

    return with_mean([row(*own) for own in labelled_sets(data)])


@table("sessions", "kinds", "processor seconds")
def speed(data: Path):
    sample = read(data / "logs" / "msnbc.txt.gz")
    start = time.process_time()
    found = cluster(sample)
    yield f"{len(sample):,}", len(found.classes), f"{time.process_time() - start:.1f}"


@table("goal", "groups", "draws", "findings at 5%")
def shuffled():
    """Random groups of uneven sizes, in a log with open cases."""
    events = processes.events_of(processes.collection, 1000)
    sample = processes.exported(events, processes.on_day(1000), final=["pay", "collect"])
    rng, draws = np.random.default_rng(0), scaled(300, 2)
    for name, goal in ("the end", {}), ("pay", {"goal": "pay"}):
        for groups in 2, 5, 50:
            odds = 1 / np.arange(1, groups + 1)
            labels = rng.choice(groups, (draws, len(sample)), p=odds / odds.sum())
            rate = np.mean([breakdown(sample, own, **goal).pvalue <= 0.05 for own in labels])
            yield name, groups, draws, f"{rate:.1%}"


PARTS = [stamina, accuracy, running, planted, kinds, speed, shuffled]

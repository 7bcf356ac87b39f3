"""The PAutomaC problems in the data folder, and the competition's score."""

import csv
import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pdfalearn import PDFA, Sample, read
from scipy.special import logsumexp


@dataclass(frozen=True)
class Problem:
    folder: Path
    number: int
    kind: str
    target_states: int
    winner_excess: float

    @property
    def deterministic(self) -> bool:
        return self.kind == "DPFA"

    @property
    def train(self) -> Path:
        return self.folder / f"{self.number}.pautomac.train.gz"

    @functools.cached_property
    def solution(self) -> tuple[Sample, np.ndarray]:
        """The test traces, and their true probabilities, normalised."""
        true = np.loadtxt(self.folder / f"{self.number}.pautomac_solution.txt", skiprows=1)
        return read(self.folder / f"{self.number}.pautomac.test"), true / true.sum()

    def excess(self, model: PDFA) -> float:
        """The perplexity over the true model's, less 1. It is inf if a trace is impossible."""
        test, true = self.solution
        own = model.log_probability(test)
        return float(np.expm1(true @ (np.log(true) - own + logsumexp(own))))


def problems(data: Path) -> list[Problem]:
    folder = data / "pautomac"
    with (folder / "published.csv").open() as file:
        return [
            Problem(
                folder,
                int(row["problem"]),
                row["type"],
                int(row["target_states"]),
                float(row["shibata_yoshinaka"]) / float(row["floor"]) - 1,
            )
            for row in csv.DictReader(file)
        ]

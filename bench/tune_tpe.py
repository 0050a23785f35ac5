"""Optuna's TPE on finite tables, for the tuning benchmarks.

Reads a JSON list of jobs on stdin and prints, for each, the rows in the order tried.
"""

import json
import math
import sys
from typing import Any, TypedDict

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution


class Job(TypedDict):
    settings: dict[str, list[Any]]  # a value for each row
    scores: list[float]  # higher is better; negative for a row that breaks the SLO
    goals: list[int]  # rows that end the job
    trials: int
    seed: int


def encode(values: list[Any]) -> tuple[BaseDistribution, list[int]]:
    """Numbers become ranks, which keeps their order, and anything else categories."""
    numeric = all(isinstance(value, (int, float)) for value in values)
    levels = sorted(set(values)) if numeric else sorted(set(values), key=str)
    codes = [levels.index(value) for value in values]
    return (IntDistribution(0, len(levels) - 1) if numeric else CategoricalDistribution(range(len(levels)))), codes


def search(job: Job) -> list[int]:
    """Tables are sparse, so each suggestion is moved to the nearest untried row, and TPE is told that row."""
    encoded = {name: encode(values) for name, values in sorted(job["settings"].items()) if len(set(values)) > 1}
    space = {name: distribution for name, (distribution, _) in encoded.items()}
    codes = np.array([column for _, column in encoded.values()]).T
    spans = np.array([d.high if isinstance(d, IntDistribution) else 1 for d in space.values()])
    handicap = np.random.default_rng(job["seed"]).random(len(codes)) * 1e-6  # settles ties
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=job["seed"]))
    order: list[int] = []
    while len(order) < job["trials"] and not (order and order[-1] in job["goals"]):
        trial = study.ask(space)
        study.tell(trial, state=optuna.trial.TrialState.FAIL)
        wanted = np.array([trial.params[name] for name in space])
        row = int(np.argmin(np.minimum(np.abs(codes - wanted) / spans, 1).sum(axis=1) + handicap))
        handicap[row] = math.inf
        params = {name: int(code) for name, code in zip(space, codes[row], strict=True)}
        study.add_trial(optuna.trial.create_trial(params=params, distributions=space, value=job["scores"][row]))
        order.append(row)
    return order


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    json.dump([search(job) for job in json.load(sys.stdin)], sys.stdout)

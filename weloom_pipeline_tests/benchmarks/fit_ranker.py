"""Fit search's weights, and measure how well they carry over to what they were not fitted on.

    python -m weloom_pipeline_tests.benchmarks.fit_ranker SETS WORK [--hold-out set|world] [--write]

SETS holds <set>/<world>/data/*.json and <set>/<world>/questions.jsonl. WORK is a scratch folder for the archives.
Each world is used twice: as it is, and cut into messenger bubbles. Figures are recall@10, and @1 for the keywords.
"""

import argparse
import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from weloom_pipeline.search.evaluation import Labelled, read_questions
from weloom_pipeline.search.evidence import gather
from weloom_pipeline.search.loaded import Loaded
from weloom_pipeline.search.ranking import WEIGHTS_PATH, Weights, tabulate
from weloom_pipeline.search.searcher import Searcher
from weloom_pipeline.search.signals import describe
from weloom_pipeline_tests.benchmarks.choppy import chop
from weloom_pipeline_tests.benchmarks.keywords import keyword_queries
from weloom_pipeline_tests.support.home import Home

PRIOR = {
    "terms.best": 0.5, "terms.loose_best": 0.5, "terms.dense": 0.5, "context.joint_best": 1, "context.asked": 0.7,
    "context.loose_joint_best": 0.5, "episode.covered": 0.5, "expansion.own": 2, "expansion.feedback": 0.5,
    "people.speaker": 0.7, "people.first_speaker": 0.7, "people.chat": 1, "people.written_nearby": 0.7,
    "time.within": 1, "time.days_after": 1.5, "time.near": 1, "time.narrow": 1, "time.with_person": 0.5,
    "form.length": 0.5, "form.self": 0.3, "intent.when": 1, "intent.where": 0.5, "intent.why": 0.5,
    "intent.number": 0.5, "intent.who": 0.3,
}  # fmt: skip
"""What common sense expects. The fit is pulled toward it, which matters for signals that few questions exercise."""
UNITS, MEMBERS, EPOCHS = 16, 8, 20
PULL, DECAY, DROPOUT = 0.01, 0.002, 0.15
ROWS = 96
"""A question trains on its evidence and on the likeliest of the rest."""


@dataclass
class Example:
    dataset: str
    world: str
    is_choppy: bool
    labelled: Labelled
    table: np.ndarray
    times: np.ndarray

    @property
    def group(self):
        return "keywords" if self.labelled.category == "keywords" else self.dataset + " choppy" * self.is_choppy

    def recall(self, scores, cut=None):
        cut = cut or (1 if self.group == "keywords" else 10)
        return self.labelled.recall([(0, time) for time in self.times[np.argsort(-scores)[:cut]]])


def collect(sets, work):
    examples, names = [], []
    for world in sorted(path.parent for path in sets.glob("*/*/questions.jsonl")):
        for is_choppy in (False, True):
            root = work / f"{world.parent.name}-{world.name}{'-choppy' * is_choppy}"
            if is_choppy and not root.exists():
                chop(world, root)
            source = root if is_choppy else world
            home = Home(root, {"WELOOM_TIMEZONE": "Asia/Shanghai", "WELOOM_DATA_DIR": source / "data"})
            if not home.settings.db_path.exists():
                home.build()
            with home.db() as db:
                searcher, loaded = Searcher(db, home.settings), Loaded(db)
                typed = keyword_queries(db, home.settings.zone, root.name, 40)
                for labelled in read_questions(source / "questions.jsonl") + typed:
                    inquiry = searcher.inquiry(loaded, labelled.question)
                    rows = gather(db, loaded.shelves, inquiry, 10)
                    signals = describe(inquiry.question, inquiry.found, inquiry.subjects, rows) if len(rows) else {}
                    names = list(signals) or names
                    table = tabulate(signals, names) if signals else np.zeros((0, len(names)), np.float32)
                    examples.append(
                        Example(world.parent.name, world.name, is_choppy, labelled, table, rows["create_time"])
                    )
    return examples, names


def batches_of(examples, guide):
    """Equal-sized blocks of rows, which of them are evidence, and a weight that makes every set count alike."""
    sizes = Counter(example.group for example in examples)
    tables, labels, is_any, shares = [], [], [], []
    for example in examples:
        is_evidence = np.isin(example.times, example.labelled.evidence)
        if not 0 < is_evidence.sum() < min(len(is_evidence), ROWS // 4):
            continue
        order = np.argsort(-(guide.scores(example.table) + 1000 * is_evidence))
        rows = order[np.minimum(np.arange(ROWS), len(order) - 1)]
        tables.append(example.table[rows])
        labels.append(is_evidence[rows])
        is_any.append(example.labelled.match == "any")
        shares.append(sizes[example.group] ** -0.5 * (0.5 if example.is_choppy else 1))
    return np.array(tables), np.array(labels), np.array(is_any), np.array(shares, np.float32) / np.mean(shares)


def slopes(scores, labels, is_any):
    """Of the loss by score. Each piece of evidence competes with the other rows, but not with other evidence."""
    power = np.exp(scores - scores.max(axis=1, keepdims=True)) + 1e-12
    rivals = (power * ~labels).sum(axis=1, keepdims=True)
    portion = np.where(is_any[:, None], power, 1) * labels
    portion /= portion.sum(axis=1, keepdims=True)
    lost = rivals / (rivals + power)
    # Evidence that is hopelessly far down, or already first, has little to teach about the top ten.
    pull = portion * lost * (1 - lost + 1e-9) ** 0.05
    return (pull.sum(axis=1, keepdims=True) * power * ~labels / rivals - pull).astype(np.float32)


def descend(data, names, units, seed, epochs):
    tables, labels, is_any, shares = data
    chance, width = np.random.default_rng(seed), len(names)
    shapes = [(width,), (width, units), (units,), (units,)]
    parts = [
        (chance.normal(size=shape) * size).astype(np.float32)
        for shape, size in zip(shapes, (0, 0.15, 0.1, 0.3), strict=True)
    ]
    means, squares = ([np.zeros_like(part) for part in parts] for _ in range(2))
    prior = np.array([PRIOR.get(name, 0) for name in names], np.float32)
    parts[0] += prior
    steps = epochs * len(tables) // 32
    for step in range(1, steps + 1):
        some = chance.integers(len(tables), size=32)
        # Signals go missing at random, so that no answer rests on one alone.
        table = (
            tables[some] * (chance.random((32, 1, width), np.float32) > DROPOUT) / np.float32(1 - DROPOUT)
        ).reshape(-1, width)
        direct, hidden, bias, out = parts
        active = np.maximum(table @ hidden + bias, 0)
        slope = slopes((table @ direct + active @ out).reshape(32, -1), labels[some], is_any[some])
        slope = (slope * shares[some, None] / 32).astype(np.float32).ravel()
        back = slope[:, None] * out * (active > 0)
        gradients = (
            slope @ table + PULL * (direct - prior),
            table.T @ back + DECAY * hidden,
            back.sum(0),
            slope @ active + DECAY * out,
        )
        for part, mean, square, gradient in zip(parts, means, squares, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            part -= 0.03 * (1 - step / steps) * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-6)
    return Weights(names, *parts)


def fit(examples, names):
    """The average of a few small fits, trained on the rows that a plain weighted sum finds hardest."""
    start = np.array([name in ("episode.promise", "context.joint_best", "terms.best") for name in names], np.float32)
    guide = Weights(names, start, np.zeros((len(names), 0), np.float32), *np.zeros((2, 0), np.float32))
    data = batches_of(examples, descend(batches_of(examples, guide), names, 0, 0, 3))
    fits = [descend(data, names, UNITS, seed, EPOCHS) for seed in range(MEMBERS)]
    hidden, bias, out = (np.hstack([getattr(one, part) for one in fits]) for part in ("hidden", "bias", "out"))
    # Decay drives about half of the units to nothing.
    is_alive = np.abs(hidden).max(axis=0) > 0.01
    direct = np.mean([one.direct for one in fits], axis=0)
    return Weights(names, direct, hidden[:, is_alive], bias[is_alive], out[is_alive] / MEMBERS)


def folds(examples, hold_out):
    """Each example's fold: its set, or its world's place within its set."""
    worlds = defaultdict(list)
    for dataset, world in sorted({(example.dataset, example.world) for example in examples}):
        worlds[dataset].append(world)
    return [e.dataset if hold_out == "set" else worlds[e.dataset].index(e.world) for e in examples]


def held_out(examples, names, hold_out):
    shares, places = defaultdict(list), folds(examples, hold_out)
    for fold in sorted(set(places)):
        weights = fit([e for e, place in zip(examples, places, strict=True) if place != fold], names)
        for example in (e for e, place in zip(examples, places, strict=True) if place == fold):
            shares[example.group].append(example.recall(weights.scores(example.table)))
    return shares


def show(title, shares):
    print(
        f"{title:24}",
        *(f"{group} {100 * np.mean(values):.1f} |" for group, values in sorted(shares.items())),
        flush=True,
    )


def write(weights):
    def listed(values):
        return json.dumps([round(float(value), 3) for value in values], separators=(",", ":"))

    table = np.column_stack([weights.direct, weights.hidden])
    signals = ",\n".join(f'  "{name}": {listed(row)}' for name, row in zip(weights.names, table, strict=True))
    text = f'{{"bias": {listed(weights.bias)},\n"out": {listed(weights.out)},\n"signals": {{\n{signals}\n}}}}\n'
    WEIGHTS_PATH.write_text(text, encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--hold-out", choices=["set", "world"], nargs="*", default=["set", "world"])
    parser.add_argument("--write", action="store_true", help="fit on everything and replace the shipped weights")
    arguments = parser.parse_args()
    examples, names = collect(arguments.sets.resolve(), arguments.work.resolve())
    gathered = defaultdict(list)
    for example in examples:
        gathered[example.group].append(example.recall(example.times, len(example.times)))
    show("among the candidates", gathered)
    for hold_out in arguments.hold_out:
        show(f"its {hold_out} held out", held_out(examples, names, hold_out))
    if arguments.write:
        write(fit(examples, names))


if __name__ == "__main__":
    main()

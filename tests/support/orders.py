"""A shop's orders, as normal traces for a detector."""

import numpy as np
from pdfalearn import Sample

USUAL = ["order", "check", "pay", "pick", "pack", "ship", "close"]


def order(rng, picks=0.5):
    """Items are picked and packed in turn, and a fifth of the orders are cancelled."""
    if rng.random() < 0.2:
        return ["order", "check", "cancel"]
    items = ["pick", "pack"] * rng.geometric(picks)
    return ["order", "check", "pay", *items, "ship", *["email"] * (rng.random() < 0.3), "close"]


def orders(n, seed, marks=None, picks=0.5):
    """`marks` is `None`, `"real"` (about 10 for "pay", and else about 1) or `"category"`."""
    rng = np.random.default_rng(seed)
    words = [order(rng, picks) for _ in range(n)]

    def mark(symbol):
        if marks == "real":
            return rng.lognormal(sigma=0.3) * (10 if symbol == "pay" else 1)
        return ("card", "cash")[rng.integers(2)] if symbol == "pay" else "ok"

    return Sample(words, marks=marks and [[mark(symbol) for symbol in word] for word in words])

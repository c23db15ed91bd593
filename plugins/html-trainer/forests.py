"""Fits gradient-boosted trees, and writes them as `forest.rs` holds them."""

import struct
from typing import Any

import lightgbm
import numpy as np

from plugin import Floats

DEPTH = 6
LEAVES = 1 << DEPTH
SETTINGS = {
    "objective": "cross_entropy",
    "max_depth": DEPTH,
    "num_leaves": 40,
    "learning_rate": 0.05,
    "feature_fraction": 0.25,
    "min_data_in_leaf": 20,
    "min_sum_hessian_in_leaf": 0.2,
    "lambda_l2": 2.0,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}
# Lighter lines are sampled, and those that are drawn get this weight.
LEAST_WEIGHT = 0.015


def fit(rows: Floats, values: Floats, weights: Floats, trees: int, seed: int) -> bytes:
    is_drawn = np.random.default_rng(seed).random(len(weights)) * LEAST_WEIGHT < weights
    data = lightgbm.Dataset(rows[is_drawn], values[is_drawn], weight=np.maximum(weights[is_drawn], LEAST_WEIGHT))
    model = lightgbm.train(SETTINGS | {"seed": seed}, data, num_boost_round=trees).dump_model()
    encoded = [_encode(tree["tree_structure"]) for tree in model["tree_info"]]
    return struct.pack("<I", len(encoded)) + b"".join(encoded)


def _encode(root: dict[str, Any]) -> bytes:
    """Fills the tree out to its full depth: both children of an early leaf are that leaf."""
    features, thresholds, leaves = bytearray(LEAVES), np.zeros(LEAVES), np.zeros(LEAVES)

    def place(node: dict[str, Any], index: int) -> None:
        if index >= LEAVES:
            leaves[index - LEAVES] = node["leaf_value"]
            return
        features[index], thresholds[index] = node.get("split_feature", 0), node.get("threshold", 0)
        place(node.get("left_child", node), 2 * index)
        place(node.get("right_child", node), 2 * index + 1)

    place(root, 1)
    limit = np.finfo(np.float32).max
    return bytes(features) + thresholds.clip(-limit, limit).astype("<f4").tobytes() + leaves.astype("<f4").tobytes()

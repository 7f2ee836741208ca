"""The projection under which two sights of a point are closer than sights of different points."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from ppv_ros.arrays import Array, Floats
from ppv_ros.words.vocabulary import DIMENSIONS, RESIDUAL_BITS

BATCH = 768
TEMPERATURE = 0.08
LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.1


def learn_projection(
    first: Floats, second: Floats, steps: int, random: Generator
) -> tuple[Floats, Floats]:
    """Minimise the InfoNCE loss with Adam. Returns the projection and its centring offset."""
    mean = first.mean(axis=0)
    spread = (first - mean).std()
    weights: Array = random.standard_normal((len(mean), DIMENSIONS), np.float32)
    weights *= 0.5 / len(mean) ** 0.5
    momentum, energy = np.zeros_like(weights), np.zeros_like(weights)
    for step in range(1, steps + 1):
        batch = random.integers(len(first), size=BATCH)
        inputs = (np.vstack([first[batch], second[batch]]) - mean) / spread
        gradient = inputs.T @ _loss_gradient(inputs @ weights)
        momentum += 0.1 * (gradient - momentum)
        energy += 0.01 * (gradient**2 - energy)
        rate = LEARNING_RATE * min(step / 50, 1) * (1 - step / (steps + 1))
        direction = momentum / (np.sqrt(energy / (1 - 0.99**step)) + 1e-8)
        weights -= rate * (direction + WEIGHT_DECAY * weights)
    weights = weights @ _leading_first((first[::5] - mean) @ weights, random)
    return weights.astype(np.float32), (mean @ weights).astype(np.float32)


def rotation(size: int, random: Generator) -> Array:
    return np.asarray(np.linalg.qr(random.standard_normal((size, size)))[0])


def _loss_gradient(outputs: Array) -> Array:
    lengths = np.linalg.norm(outputs, axis=1, keepdims=True)
    units = outputs / lengths
    ours, theirs = units[:BATCH], units[BATCH:]
    likeness = np.exp((ours @ theirs.T - 1) / TEMPERATURE)
    error = likeness / likeness.sum(axis=1, keepdims=True) + likeness / likeness.sum(axis=0)
    error[np.diag_indices(BATCH)] -= 2
    pull = np.vstack([error @ theirs, error.T @ ours])
    return np.asarray((pull - units * (pull * units).sum(axis=1, keepdims=True)) / lengths)


def _leading_first(outputs: Array, random: Generator) -> Array:
    """A rotation that shares the strongest directions evenly among the residual's dimensions."""
    axes = np.linalg.eigh(np.cov(outputs.T))[1][:, ::-1].copy()
    axes[:, :RESIDUAL_BITS] = axes[:, :RESIDUAL_BITS] @ rotation(RESIDUAL_BITS, random)
    return np.asarray(axes)

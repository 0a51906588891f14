"""Train the autoencoder on masked tokens, with variance, invariance and covariance terms."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from tqdm import trange

from sklearn_astrochem._parallel import map_chunks
from sklearn_astrochem._tables import Array
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.molecules.descriptors import composition
from sklearn_astrochem.molecules.spelling import random_spelling
from sklearn_astrochem.vicgae.bonding import bonding
from sklearn_astrochem.vicgae.network import Autoencoder
from sklearn_astrochem.vicgae.tokens import FIELDS, MASK, similar_lengths, tokenize

LOSS_WEIGHTS = {"spelling": 2.0, "variance": 15.0, "invariance": 25.0, "covariance": 1.0, "counts": 40.0}
MASK_RATE = 0.15
N_VIEWS = 4


class Example(NamedTuple):
    """A molecule as `transform` spells it, other spellings of it or of its plain parent, and its counts."""

    canonical: bytes
    views: list[bytes]
    counts: tuple[float, ...]


def train(
    species: Sequence[Species],
    *,
    weights: Mapping[str, NDArray[np.float32]] | None,
    n_components: int,
    steps: int,
    batch_size: int,
    learning_rate: float,
    seed: int,
    device: str,
    verbose: bool,
    n_jobs: int | None,
) -> tuple[dict[str, NDArray[np.float32]], list[float]]:
    """Return trained weights, starting from `weights` or from scratch, and each step's loss."""
    rng = np.random.default_rng(seed)
    examples = [example for chunk in map_chunks(_examples, species, seed, n_jobs=n_jobs) for example in chunk]
    if weights is None:
        network = Autoencoder.from_random(n_components, len(examples[0].counts), rng)
    else:
        network = Autoencoder.from_weights(weights)
    optimizer = torch.optim.AdamW(network.to(device).parameters(), learning_rate)
    shares = _cumulative_shares(species)
    losses = []
    with torch.enable_grad():
        for step in trange(steps, desc="Training VICGAE", disable=not verbose, mininterval=1):
            # A short warm-up, then a linear decay.
            optimizer.param_groups[0]["lr"] = learning_rate * min((step + 1) / (0.03 * steps + 1), 1 - step / steps)
            drawn = np.searchsorted(shares, rng.random(min(batch_size, 4 * len(examples))) * shares[-1])
            terms = loss_terms(network, [examples[i] for i in drawn], rng)
            loss = torch.stack([LOSS_WEIGHTS[name] * term for name, term in terms.items()]).sum()
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 5.0)
            optimizer.step()
            losses.append(loss.item())
    if not np.isfinite(losses[-1]):
        raise ValueError("Training diverged; lower learning_rate.")
    return network.weights() if weights is not None else _aligned(network.weights()), losses


def _aligned(weights: dict[str, NDArray[np.float32]]) -> dict[str, NDArray[np.float32]]:
    """Turn the vectors so that each count lies along an axis, where trees can split on it. Cosines do not change."""
    readout = weights["count.weight"] / np.linalg.norm(weights["count.weight"], axis=1, keepdims=True)
    size = readout.shape[1]
    left, _, right = np.linalg.svd(np.vstack([readout, np.zeros((size, size), np.float32)])[:size])
    turn = left @ right
    return weights | {
        "project.weight": turn @ weights["project.weight"],
        "project.bias": turn @ weights["project.bias"],
        "prompt.weight": weights["prompt.weight"] @ turn.T,
        "count.weight": weights["count.weight"] @ turn.T,
    }


def loss_terms(network: Autoencoder, batch: Sequence[Example], rng: np.random.Generator) -> dict[str, Tensor]:
    """Compute each term of the loss. The regularisers act on the vector that `transform` returns."""
    views = [example.views[i] for example, i in zip(batch, rng.integers(N_VIEWS, size=len(batch)), strict=True)]
    # Half of the views are not masked, so that they teach invariance to spelling and isotopes alone.
    masked = [_mask(view, rng) if i % 2 else view for i, view in enumerate(views)]
    both = network.encode([example.canonical for example in batch] + masked, 2 * len(batch))
    vectors, view_vectors = both.chunk(2)
    spelling = [
        network.spelling_loss(view_vectors[group], network.tensor([views[i] for i in group]))
        for group in similar_lengths(views, len(views))
    ]
    covariance = torch.atleast_2d(torch.cov(both.T))
    variance = covariance.diagonal()
    # Weights from before the bonding counts read out only the composition.
    counts = vectors.new_tensor([example.counts[: network.count.out_features] for example in batch])
    return {
        "spelling": torch.stack(spelling).sum() * len(FIELDS) / sum(map(len, views)),
        # Centred vectors make the cosine a meaningful similarity.
        "variance": (1 - (variance + 1e-4).sqrt()).relu().mean() + 0.1 * both.mean(0).square().mean(),
        "invariance": nn.functional.mse_loss(vectors, view_vectors),
        "covariance": (covariance.square().sum() - variance.square().sum()) / len(variance),
        "counts": nn.functional.smooth_l1_loss(network.count(vectors), counts, beta=0.5),
    }


def _mask(sequence: bytes, rng: np.random.Generator) -> bytes:
    tokens = np.frombuffer(sequence, np.uint8).reshape(-1, len(FIELDS)).copy()
    tokens[1:][rng.random(len(tokens) - 1) < MASK_RATE] = MASK
    return tokens.tobytes()


def _examples(species: Sequence[Species], seed: int) -> list[Example]:
    examples, rng = [], np.random.default_rng(seed)
    for one in species:
        graphs = [one.graph(), one.flat.graph()] * (N_VIEWS // 2)
        spellings = [random_spelling(graph, rng, allHsExplicit=True) for graph in graphs]
        views = [tokenize(spelling, one.charge) for spelling in spellings]
        examples.append(Example(tokenize(one.skeleton, one.charge), views, composition(one) + bonding(one.flat)))
    return examples


def _cumulative_shares(species: Sequence[Species]) -> Array:
    """Draw rare sizes more often: there are few small molecules, and space is full of them."""
    sizes = [min(one.size, 10) for one in species]
    frequency = Counter(sizes)
    return np.cumsum([frequency[size] ** -0.6 for size in sizes])

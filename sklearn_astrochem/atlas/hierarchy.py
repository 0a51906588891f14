"""Inference in a tree of Gaussian processes, by belief propagation (Pearl 1988).

Each node adds a function of the molecule to its parent's, and the leaves are sources. Given its parent's function
a source is independent of all the others, so the work grows linearly with their number.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sklearn_astrochem._arrays import inverse_of_covariance
from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas.kernel import Positions
from sklearn_astrochem.atlas.likelihood import Evidence, PseudoObservations, refined

# The names of the nodes from below the root down to a node, such as ("hot", "hot corino").
Path = tuple[str, ...]


class Source(NamedTuple):
    """A leaf: its parent, its rows' positions among the shared molecules, their own covariance, and what they say.

    Several sources of one parent may make one leaf, whose covariance is then block-diagonal.
    """

    parent: Path
    at: Positions
    covariance: Array
    evidence: Evidence


class Message(NamedTuple):
    """What a node's rows say about its parent's function at some molecules, in information form."""

    at: Positions
    precision: Array
    pull: Array


class Belief(NamedTuple):
    """The posterior of a node's function at all the shared molecules."""

    mean: Array
    covariance: Array


class Hierarchy:
    """The tree, conditioned on pseudo-observations for its sources' rows. `covariances` has each depth's prior."""

    def __init__(
        self,
        covariances: Sequence[Array],
        sources: Sequence[Source],
        pseudo_observations: Sequence[PseudoObservations] = (),
    ) -> None:
        self.covariances, self.sources = covariances, sources
        self.pseudo_observations = pseudo_observations or [
            PseudoObservations.ignoring_limits(source.evidence) for source in sources
        ]
        self.leaves = []
        for source, (values, noise) in zip(sources, self.pseudo_observations, strict=True):
            precision = inverse_of_covariance(source.covariance + np.diag(noise))
            self.leaves.append(Message(source.at, precision, precision @ values))
        self.messages: dict[Path, Message] = {}
        self._beliefs: dict[Path, Belief] = {}
        below = [(source.parent, leaf) for source, leaf in zip(sources, self.leaves, strict=True)]
        for covariance in reversed(covariances):
            children = defaultdict(list)
            for parent, message in below:
                children[parent].append(message)
            self.messages |= {path: _passed_up(received, covariance) for path, received in children.items()}
            below = [(path[:-1], self.messages[path]) for path in children]

    def with_limits(self, rounds: int) -> Hierarchy:
        """Refine each source's pseudo-observations against all the other sources, so many times."""
        if not (rounds and any(source.evidence.sides.any() for source in self.sources)):
            return self
        pseudo_observations = [
            refined(old, source.evidence, *self.residual(leaf, source.parent)) if source.evidence.sides.any() else old
            for source, leaf, old in zip(self.sources, self.leaves, self.pseudo_observations, strict=True)
        ]
        return Hierarchy(self.covariances, self.sources, pseudo_observations).with_limits(rounds - 1)

    def belief(self, path: Path) -> Belief:
        """Return the posterior of the sum of the functions down to a node, which may be one that has no source."""
        if path not in self._beliefs:
            own = self.covariances[len(path)]
            mean, covariance = self.belief(path[:-1]) if path else (np.zeros(len(own)), np.zeros_like(own))
            if path in self.messages:
                at, precision, pull = self.messages[path]
                gain = own[:, at] @ precision
                mean = mean + own[:, at] @ pull - gain @ mean[at]
                kept = covariance - gain @ covariance[at] if path else covariance
                covariance = kept - (kept + own)[:, at] @ gain.T
            self._beliefs[path] = Belief(mean, covariance + own)
        return self._beliefs[path]

    def residual(self, message: Message, parent: Path | None) -> tuple[Array, Array]:
        """Return a node's block of the inverse covariance of all rows, and of that times their values."""
        at, precision, pull = message
        if parent is None:
            return precision, pull
        mean, covariance = self.belief(parent)
        if not covariance.any():
            return precision, pull
        return precision - precision @ covariance[at][:, at] @ precision, pull - precision @ mean[at]

    def inner_residuals(self) -> Iterator[tuple[int, Positions, Array, Array]]:
        """Yield the depth, the molecules and the `residual` of each node above the sources."""
        for path, message in self.messages.items():
            yield len(path), message.at, *self.residual(message, path[:-1] if path else None)


def _passed_up(children: list[Message], covariance: Array) -> Message:
    """Multiply the children's messages, and integrate out the node's own function."""
    at = np.unique(np.concatenate([child.at for child in children]))
    if not covariance.any():  # No function is shared, so there is nothing to learn of it.
        return Message(at, np.zeros((len(at), len(at))), np.zeros(len(at)))
    precision, pull = np.zeros(len(at) ** 2), np.zeros(len(at))
    for child in children:
        own = np.searchsorted(at, child.at)
        np.add.at(precision, (own[:, None] * len(at) + own).ravel(), child.precision.ravel())
        np.add.at(pull, own, child.pull)
    square = precision.reshape(len(at), len(at))
    solved = np.linalg.solve(np.eye(len(at)) + square @ covariance[at][:, at], np.column_stack([square, pull]))
    return Message(at, solved[:, :-1], solved[:, -1])

"""Line confusion: the source's own lines, from which a new one must stand clear."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sklearn_astrochem._tables import Array
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.spectra import Observation
from sklearn_astrochem.spectra.brightness import BrightLines
from sklearn_astrochem.spectra.linelist import COMPUTED
from sklearn_astrochem.spectra.shipped import shipped_lines

# Lines that nobody has assigned are mostly of isotopologues and excited states. So each simulated line is taken to
# come with this many unassigned lines, each with this share of its optical depth, at unknown frequencies.
_UNASSIGNED_LINES, _UNASSIGNED_SHARE = 10, 1 / 30
# A line is clean if it is this many times brighter than all else at its frequency.
_CLEAR = 2
# A spectrum is sparse if no more than this share of its channels has emission above the noise.
_SPARSE = 0.1
_SAMPLES = 4_096


@dataclass(frozen=True, eq=False)
class Forest:
    """The frequencies and peak optical depths of a source's lines, and the log10 columns that they come from.

    At some `sampled` frequencies across the band, it also has the optical depth of the `assigned` lines, and a random
    draw of that of the `unassigned` ones.
    """

    frequency: Array
    depth: Array
    columns: Mapping[Species, float]
    sampled: Array
    assigned: Array
    unassigned: Array

    @classmethod
    def of(cls, columns: Mapping[Species, float], observation: Observation) -> Forest:
        """Simulate, in an observation's band and gas, those of some species whose laboratory lines are shipped."""
        lists = {one: lines.within(*observation.band) for one in columns if (lines := shipped_lines(one)) is not None}
        lists = {one: lines for one, lines in lists.items() if len(lines)}
        frequency = np.concatenate([[], *(lines.frequency for lines in lists.values())])
        depth = np.concatenate(
            [[], *(observation.depths(lines, 1) * 10 ** (columns[one] - 1) for one, lines in lists.items())]
        )
        order, random = np.argsort(frequency), np.random.default_rng(0)
        frequency, depth = frequency[order], depth[order]
        sampled = random.uniform(max(observation.band[0], 1e-3), observation.band[1], _SAMPLES)
        assigned = _depth_at(sampled, frequency, depth, observation)
        unassigned = _UNASSIGNED_SHARE * random.choice(assigned, (_UNASSIGNED_LINES, _SAMPLES)).sum(axis=0)
        return cls(frequency, depth, {one: columns[one] for one in lists}, sampled, assigned, unassigned)

    def is_sparse(self, observation: Observation) -> bool:
        """Whether lines are so few that a stack of faint ones would mean something."""
        brightness = np.abs(observation.contrast(self.sampled)) * -np.expm1(-self.assigned - self.unassigned)
        return bool(np.mean(brightness > observation.noise(self.sampled)) <= _SPARSE)

    def limits(self, species: list[Species], lines: BrightLines, observation: Observation, outcomes: int) -> Array:
        """Return the log10 column at which each line would be clean, for equally likely draws of what is unassigned."""
        own = 10.0 ** np.array([self.columns.get(one, -np.inf) for one in species])[:, None] * lines.depth
        beneath = (_depth_at(lines.frequency, self.frequency, self.depth, observation) - own).clip(0)[..., None]
        # The random draws are seeded by each line's frequency, so that no molecule's chance depends on the others in a
        # plan.
        first = (lines.frequency * 1e4).astype(int)[..., None]
        draws = (first + np.arange(outcomes) * (_SAMPLES // outcomes)) % _SAMPLES
        # A computed frequency is too uncertain to tell which known lines it would blend with.
        beneath = (
            np.where((lines.origin == COMPUTED)[:, None, None], self.assigned[draws], beneath) + self.unassigned[draws]
        )
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            depth = -np.log1p((_CLEAR * np.expm1(-beneath)).clip(-1))
            return np.where(lines.depth[..., None] > 0, np.log10(depth / lines.depth[..., None]), np.inf)


def _depth_at(wanted: Array, frequency: Array, depth: Array, observation: Observation) -> Array:
    """Return the summed optical depth of some lines at the wanted frequencies."""
    distinct, position = np.unique(wanted, return_inverse=True)
    return observation.summed(frequency, depth, distinct)[position].reshape(wanted.shape)

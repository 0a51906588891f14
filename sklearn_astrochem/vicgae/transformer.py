"""The scikit-learn transformer."""

import os
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from sklearn_astrochem._tables import check_option
from sklearn_astrochem.molecules import Species, molecule_column, read_molecules
from sklearn_astrochem.table.base import MoleculeEstimator, all_or_nothing, draw_seed, record_columns
from sklearn_astrochem.table.target import refuse_limit_column
from sklearn_astrochem.vicgae.encoder import Encoder, shipped_encoder

_LEARNING_RATES = {"finetune": 2e-4, "scratch": 4e-3}


class VICGAETransformer(TransformerMixin, MoleculeEstimator):
    """Embed molecules with a GRU autoencoder on SELFIES (Krenn et al. 2020).

    As in Scolati et al. (2023), it is trained with variance-invariance-covariance regularisation (Bardes, Ponce &
    LeCun 2022). Every spelling and Lewis form of a species gives the same vector, and an
    isotopologue lies next to its parent.

    Parameters
    ----------
    n_components : int, optional
        The length of a vector: that of the weights, or 32 when training from scratch.
    weights : str or path, optional
        A folder written by `save`. By default the shipped weights.
    training : {"pretrained", "finetune", "scratch"}, default="pretrained"
        Whether `fit` uses the weights as they are, trains them further on the given
        molecules, or trains new ones.
    notation : {"smiles", "selfies"}, optional
        By default SELFIES if the column is called ``selfies``, and otherwise SMILES.
    errors : {"raise", "nan"}, default="raise"
        Whether bad molecules raise one error that names them, or give rows of NaN.
    max_steps : int, default=300
        Training steps.
    batch_size : int, default=256
        Molecules in a batch.
    learning_rate : float, optional
        The peak rate: by default 2e-4 for fine-tuning and 4e-3 from scratch.
    device : str, default="cpu"
        Where to train and embed, such as ``"cuda"``. Embedding on the CPU does not load torch.
    n_jobs : int, optional
        Workers, which start only for 20,000 distinct molecules or more.
    verbose : bool, default=False
        Whether training shows a progress bar.
    random_state : int or RandomState, optional
        Seeds training.

    Attributes
    ----------
    encoder_ : Encoder
        The weights and their ``recipe``. Any but the shipped ones travel in a pickle.
    loss_curve_ : list of float
        The loss at each training step; empty if nothing was trained.

    Examples
    --------
    >>> vectors = VICGAETransformer().fit_transform(["CC#N", "N#CC", "[ArH+]"])
    >>> vectors.shape
    (3, 32)
    >>> bool((vectors[0] == vectors[1]).all())
    True
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        weights: str | os.PathLike[str] | None = None,
        training: str = "pretrained",
        notation: str | None = None,
        errors: str = "raise",
        max_steps: int = 300,
        batch_size: int = 256,
        learning_rate: float | None = None,
        device: str = "cpu",
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.weights = weights
        self.training = training
        self.notation = notation
        self.errors = errors
        self.max_steps = max_steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.device = device
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Any, y: Any = None) -> Self:
        """Load the weights, and train them on the molecules in `X` if asked to."""
        check_option("training", self.training, ["pretrained", *_LEARNING_RATES])
        check_option("errors", self.errors, ["raise", "nan"])
        check_scalar(self.batch_size, "batch_size", Integral, min_val=1)
        self.notation_ = molecule_column(X, self.notation)[1]
        if y is not None:
            refuse_limit_column(X, y)
        record_columns(self, X)

        start = None
        if self.training != "scratch":
            start = shipped_encoder() if self.weights is None else Encoder.load(self.weights)
            if self.n_components not in (None, start.n_components):
                raise ValueError(
                    f"The weights have {start.n_components} components, not {self.n_components}. "
                    "Use training='scratch' for another size."
                )
        if start is not None and self.training == "pretrained":
            self.encoder_, self.loss_curve_ = start, list[float]()
        else:
            molecules = read_molecules(X, self.notation, errors=self.errors, n_jobs=self.n_jobs)
            self.encoder_, self.loss_curve_ = self._train(molecules.species, start)
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        """Return one vector for each row of `X`, in the notation seen in `fit` unless it names its own."""
        check_is_fitted(self)
        molecules = read_molecules(X, self.notation, default=self.notation_, errors=self.errors, n_jobs=self.n_jobs)
        return molecules.spread(self.embed(molecules.species))

    def embed(self, species: Sequence[Species]) -> NDArray[np.float32]:
        """Return one vector for each of some species that have already been read."""
        return self.encoder_.embed(species, batch_size=self.batch_size, device=self.device, n_jobs=self.n_jobs)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the components ``vicgae0``, ``vicgae1``, and so on."""
        check_is_fitted(self)
        return np.array([f"vicgae{i}" for i in range(self.encoder_.n_components)], dtype=object)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the encoder as safetensors and JSON, which later releases can read."""
        check_is_fitted(self)
        self.encoder_.save(folder)

    @classmethod
    def load(cls, folder: str | os.PathLike[str], **params: Any) -> Self:
        """Return a fitted transformer with the encoder in `folder`."""
        return cls(weights=os.path.abspath(folder), **params).fit([])

    def _train(self, species: list[Species], start: Encoder | None) -> tuple[Encoder, list[float]]:
        from sklearn_astrochem.vicgae.training import LOSS_WEIGHTS, MASK_RATE, train

        if len(species) < 2:
            raise ValueError(f"Training needs at least 2 distinct molecules, not {len(species)}.")
        size = 32 if self.n_components is None else self.n_components
        rate = _LEARNING_RATES[self.training] if self.learning_rate is None else self.learning_rate
        settings: dict[str, Any] = {
            "n_components": start.n_components
            if start
            else int(check_scalar(size, "n_components", Integral, min_val=1)),
            "steps": int(check_scalar(self.max_steps, "max_steps", Integral, min_val=1)),
            "batch_size": int(check_scalar(self.batch_size, "batch_size", Integral, min_val=2)),
            "learning_rate": float(check_scalar(rate, "learning_rate", Real, min_val=0, include_boundaries="neither")),
            "seed": draw_seed(self.random_state),
            "device": str(self.device),
        }
        weights, losses = train(
            species, weights=start.weights if start else None, verbose=self.verbose, n_jobs=self.n_jobs, **settings
        )
        recipe = {
            **settings,
            "molecules": len(species),
            "mask_rate": MASK_RATE,
            "loss_weights": LOSS_WEIGHTS,
            "started_from": start.sha256 if start else None,
        }
        return Encoder.from_weights(weights, recipe), losses

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

"""The molecule encoder: tokens, network, training, corpus, weights and the transformer."""

from sklearn_astrochem.vicgae.transformer import VICGAETransformer

__all__ = ["VICGAETransformer"]

from .transformer import VICGAETransformer

__all__ = ["VICGAETransformer"]

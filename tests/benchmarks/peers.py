"""The published encoder and the paper's own way of using it, to compare against."""

import numpy as np
import selfies
import torch
from astrochem_embedding import VICGAE

from tests.benchmarks.plain import boosted_member

REFERENCE = VICGAE.from_pretrained().eval()


def reference_vectors(smiles):
    """Embed one at a time, as documented; what it cannot embed becomes zeros."""
    vectors = np.zeros((len(smiles), 32), np.float32)
    for row, text in enumerate(smiles):
        try:
            vectors[row] = REFERENCE.embed_smiles(text)[0].numpy()
        except Exception:
            continue
    return vectors


def reference_batched(smiles):
    """Embed in batches, with the padding cut off: the most that a user could do by hand."""
    codes, vectors = REFERENCE.vocab.token_map, []
    for start in range(0, len(smiles), 256):
        symbols = [selfies.split_selfies(selfies.encoder(text, strict=False)) for text in smiles[start : start + 256]]
        rows = [torch.tensor([codes.get(symbol, 0) for symbol in row]) for row in symbols]
        tokens = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=codes["[nop]"])
        with torch.no_grad():
            vectors.append(REFERENCE.embed_molecule(tokens).numpy())
    return np.concatenate(vectors)


class PaperModel:
    """Twenty boosted members on the reference's vectors, which are kept so that none is made twice."""

    def __init__(self, X, y):
        self.vectors = {}
        physical = X.assign(environment=X["environment"].factorize()[0]).select_dtypes("number")
        self.conditions = physical.assign(vibrational_state=0, isotopologue=0).groupby(X["environment"]).median()
        features = np.hstack([self.embed(X["smiles"]), physical])
        self.members = [boosted_member(features, y.to_numpy(), seed, len(y)) for seed in range(20)]

    def embed(self, smiles):
        new = [text for text in dict.fromkeys(smiles) if text not in self.vectors]
        self.vectors.update(zip(new, reference_vectors(new), strict=True))
        return np.array([self.vectors[text] for text in smiles])

    def predict(self, smiles, environment):
        features = np.hstack([self.embed(smiles), np.tile(self.conditions.loc[environment], (len(smiles), 1))])
        return np.mean([member.predict(features) for member in self.members], axis=0)

import json
import pickle
import shutil

import numpy as np
import pytest
import selfies
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.model_selection import KFold, cross_val_predict

from sklearn_astrochem import VICGAETransformer, _memory
from sklearn_astrochem.molecules import Species, read_molecules
from sklearn_astrochem.molecules.descriptors import compositions
from sklearn_astrochem.vicgae import encoder, pooling, tokens
from sklearn_astrochem.vicgae.corpus import build_corpus
from sklearn_astrochem.vicgae.network import Autoencoder
from tests.helpers import ODD, ROOT, forget_molecules, process_state, smiles_like, space_smiles

FIXTURE = ROOT / "tests/fixtures/encoder-v1"
embed = VICGAETransformer().fit([]).transform


def test_odd_species_get_distinct_vectors():
    vectors = embed(
        [*ODD, "F/C=C/F", "F/C=C\\F", "[Fe+20]", "[Fe+25]", "[Ts]", "[99Tc]", "[Tc]", "C[C@H]1CO1", "C[C@@H]1CO1"]
    )
    assert np.isfinite(vectors).all()
    assert len(np.unique(vectors.round(4), axis=0)) == len(vectors)


def test_forms_share_a_vector():
    vectors = embed(["[C+]#C[S-]", "S=C=[C]"])
    from_selfies = VICGAETransformer(notation="selfies").fit_transform([selfies.encoder("[C]=C=S")])
    np.testing.assert_array_equal(vectors[[0, 0]], [vectors[1], from_selfies[0]])


def test_isotopologues_lie_nearest_their_parents(orion):
    species = read_molecules(orion[0]).species
    rare, main = [one for one in species if one.is_isotopologue], sorted({one.family for one in species})
    transformer = VICGAETransformer().fit([])
    nearest = cosine_similarity(transformer.embed(rare), transformer.embed(main)).argmax(axis=1)
    assert np.mean([main[i] == one.family for i, one in zip(nearest, rare, strict=True)]) >= 0.95
    assert np.abs(transformer.embed(rare) - transformer.embed([one.family for one in rare])).max(axis=1).min() > 1e-3


def test_e_and_z_forms_lie_nearest_their_plain_form():
    plain = ["CC=CC#N", "C#CC=CC#N", "N#CC=CC#N", "OC=CO", "C=CC=CC#N", "CC=CC=O", "CC=CS"]
    forms = [
        text.replace("C=CC#N", f"/C=C{side}C#N") if text.endswith("#N") else text.replace("C=C", f"/C=C{side}", 1)
        for text in plain
        for side in "/\\"
    ]
    similarity = cosine_similarity(embed(forms), embed(plain))
    assert similarity.argmax(axis=1).tolist() == np.repeat(range(len(plain)), 2).tolist()
    assert similarity.max(axis=1).min() > 0.95


def test_counts_can_be_read_linearly(candidates):
    counts = compositions(read_molecules(candidates).per_row())[:, :5]
    predicted = cross_val_predict(RidgeCV(), embed(candidates), counts, cv=KFold(shuffle=True, random_state=0))
    assert r2_score(counts, predicted, multioutput="raw_values").min() >= 0.95


def test_order_and_batch_size_do_not_matter(tmc1):
    smiles = [*tmc1[0]["smiles"], *ODD]
    forget_molecules()
    together = embed(smiles)
    forget_molecules()
    np.testing.assert_array_equal(VICGAETransformer(batch_size=1).fit_transform(smiles[::-1])[::-1], together)


def test_each_species_is_embedded_once_and_the_cache_is_bounded(monkeypatch):
    seen = []
    monkeypatch.setattr(encoder, "tokenize", lambda *args: seen.append(args) or tokens.tokenize(*args))
    monkeypatch.setattr(_memory, "REMEMBERED", 3)
    monkeypatch.setattr(encoder, "_vectors", _memory.Memory())
    embed(["CO", "OC", "CN"])
    embed(["NC", "CO"])[:] = 0
    assert len(seen) == 2
    assert embed(["CO"]).any()
    embed(["C" * n for n in range(1, 9)])
    seen.clear()
    embed(["CO", "C" * 8])
    assert len(seen) == 1


def test_nan_rows_on_request():
    vectors = VICGAETransformer(errors="nan").fit_transform(["CO", "junk", None])
    assert np.isnan(vectors).all(axis=1).tolist() == [False, True, True]


@given(space_smiles)
def test_tokens_are_within_their_fields(smiles):
    species = Species.from_smiles(smiles)
    table = tokens.pad([tokens.tokenize(species.skeleton, species.charge)])[0]
    assert (table < list(tokens.FIELDS.values())).all()
    assert {tokens.SYMBOLS[i] for i in table[:, 0]} | {"H"} >= set(species.elements)


@given(smiles_like)
def test_whatever_is_read_embeds(text):
    vector = VICGAETransformer(errors="nan").fit_transform([text])
    assert np.isfinite(vector).all() == (not read_molecules([text], errors="nan").problems)


@given(space_smiles)
def test_there_is_a_token_for_each_selfies_symbol(smiles):
    species = Species.from_smiles(smiles)
    assume(not {"Nh", "Mc", "Ts", "Og"} & set(species.elements))  # The selfies package lacks these.
    symbols = list(selfies.split_selfies(selfies.encoder(species.skeleton, strict=False)))
    names = [tokens.SYMBOLS[i] for i in tokens.pad([tokens.tokenize(species.skeleton, 0)])[0, 1:, 0]]
    assert all(name == "digit" or name in symbol for name, symbol in zip(names, symbols, strict=True))


def test_digits_match_selfies():
    for length in range(1, 17):
        assert f"[Branch1]{tokens._DIGITS[length - 1]}" in selfies.encoder(f"N({'C' * length})O")


@pytest.mark.parametrize("training", ["scratch", "finetune"])
def test_training_learns_repeats_and_leaves_no_trace(tmc1, training, capsys):
    before, state = embed(["CCS"]), process_state()
    options = {"training": training, "max_steps": 30, "batch_size": 64, "random_state": 0}
    first, second = VICGAETransformer(verbose=True, **options).fit(tmc1[0]), VICGAETransformer(**options).fit(tmc1[0])
    assert np.mean(first.loss_curve_[-5:]) < np.mean(first.loss_curve_[:5])
    np.testing.assert_allclose(first.transform(["CCS"]), second.transform(["CCS"]), atol=1e-3)
    assert not np.allclose(first.transform(["CCS"]), before, atol=1e-3)
    assert "Training" in capsys.readouterr().err
    assert process_state() == state
    np.testing.assert_array_equal(embed(["CCS"]), before)


def test_another_size_needs_training():
    with pytest.raises(ValueError, match="scratch"):
        VICGAETransformer(8).fit(["C"])
    assert VICGAETransformer(8, training="scratch", max_steps=2).fit_transform(["C", "O"]).shape == (2, 8)


def test_pickle_outlives_the_folder(tmp_path):
    VICGAETransformer.load(FIXTURE).save(tmp_path / "copy")
    pickled = pickle.dumps(VICGAETransformer.load(tmp_path / "copy"))
    shutil.rmtree(tmp_path / "copy")
    np.testing.assert_array_equal(
        pickle.loads(pickled).transform(["CO"]), VICGAETransformer.load(FIXTURE).transform(["CO"])
    )


def test_format_1_gives_the_vectors_that_it_always_did():
    expected = json.loads((FIXTURE.parent / "encoder-v1-vectors.json").read_text())
    np.testing.assert_allclose(
        VICGAETransformer.load(FIXTURE).transform(list(expected)), list(expected.values()), atol=1e-4
    )


@pytest.mark.parametrize(
    ("pattern", "damage", "message"),
    [
        ("*.safetensors", lambda data: data[:999], "truncated"),
        ("encoder.json", lambda data: data[:99], "truncated"),
        ("encoder.json", lambda data: data.replace(b'"format_version": 1', b'"format_version": 2'), "newer format"),
    ],
)
def test_damaged_folders(tmp_path, pattern, damage, message):
    folder = shutil.copytree(FIXTURE, tmp_path / "encoder")
    (path,) = folder.glob(pattern)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=message):
        VICGAETransformer.load(folder)


def test_a_failed_save_leaves_the_earlier_encoder(tmp_path):
    VICGAETransformer.load(FIXTURE).save(tmp_path)
    broken = VICGAETransformer(2, training="scratch", max_steps=1).fit(["C", "O"])
    broken.encoder_.recipe["unwritable"] = object()
    with pytest.raises(TypeError):
        broken.save(tmp_path)
    assert VICGAETransformer.load(tmp_path).encoder_.sha256 == VICGAETransformer.load(FIXTURE).encoder_.sha256
    VICGAETransformer().fit([]).save(tmp_path)
    assert len(list(tmp_path.iterdir())) == 2


def test_corpus_looks_like_space_and_leaves_out_families():
    water = Species.from_smiles("O")
    corpus = build_corpus(["CCO", "CC#N", "O"], draws=1500, seed=0, exclude=[water])
    species = read_molecules(corpus).species
    assert corpus == build_corpus(["CCO", "CC#N", "O"], draws=1500, seed=0, exclude=[water])
    assert len(species) == len(corpus)
    assert water not in {one.family for one in species}
    assert (compositions(species) > 0).mean(axis=0).min() > 0.01
    assert np.mean([one.is_isotopologue for one in species]) > 0.1


@given(st.lists(space_smiles, min_size=1, max_size=6))
@settings(max_examples=25)
def test_numpy_and_torch_both_give_what_torchs_own_gru_does(smiles):
    weights = encoder.shipped_encoder().weights
    network = Autoencoder.from_weights(weights).requires_grad_(False)
    sequences = [tokens.tokenize(one.skeleton, one.charge) for one in read_molecules(smiles).species]
    expected = []
    for sequence in sequences:
        embedded = network._embed(network.tensor([sequence]))[0]
        states = torch.cat([network.forwards(embedded)[0], network.backwards(embedded.flip(0))[0].flip(0)], 1)
        mixed = network.mix(states).relu()
        expected.append(network.project(torch.cat([mixed.sum(0) / 8, mixed.mean(0)])).numpy())
    np.testing.assert_allclose(pooling.Pooling.of(weights).encode(sequences, 4), expected, atol=1e-4)
    np.testing.assert_allclose(network.encode(sequences, 4).numpy(), expected, atol=1e-4)

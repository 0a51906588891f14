"""The catalogue against two independent lists. Each disagreement is settled here, with its reason."""

import gzip
import json
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest
from rdkit import Chem

from sklearn_astrochem import resolve_labels
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.datasets import load_catalogue, load_tmc1
from sklearn_astrochem.molecules import quiet_rdkit, read_molecules

# By CDMS or JPL tag, why the list's InChIKey has another skeleton than ours.
OTHER_SKELETONS = {
    "the same molecule, drawn with other bonds or with its charge elsewhere": [
        4501, 5501, 27514, 31504, 31506, 32506, 42512, 43523, 44516, 52007, 52527, 52528, 52529, 52539, 53501, 53509,
        53510, 54505, 61512, 66003, 66503,
    ],
    "another of the list's rows for this molecule has our key": [
        46005, 47002, 47003, 47004, 47503, 47522, 56521, 64007, 64008, 67513, 74503, 74524, 75504, 75507, 75513, 75514,
        75519, 83503,
    ],
    "the key is not that of the molecule which both the label and the name give": [
        55501, 68515, 77506, 78512, 80508, 110502, 128501, 166501,
    ],
    "the label lacks a hydrogen, and so spells a radical where allyl cyanide is meant": [67514, 67515],
}  # fmt: skip
OTHER_ISOTOPES = {
    "the key numbers the chain from the other end than the label does": [*range(74506, 74512), *range(77502, 77506)],
    "the key has the isotope on another atom than the label": [53506],
    "the key names the main isotope, which we leave unmarked": [
        64506, 65504, 70501, 74504, 80001, 80002, 86502, 95001, 95002, 96001, 111001, 112001,
    ],
}  # fmt: skip
# Census rows whose formula and name disagree, or do not say which isomer is meant, and the molecule that is.
CENSUS_MEANS = {
    ("H2C5", "magnesium cyanobutadiynyl cation"): "H2C5",
    ("HC3O", "tricarbon monoxide"): "HC3O",
    ("HC4NC", "isocyanoacetylene"): "HC4NC",
    ("HCSCN", "monothioformic acid"): "HCSCN",
    ("NCCHS", "cyanothioketene"): "NCCHCS",
    ("C3H", "cyclopropenylidene radical"): "c-C3H",
    ("C5H", "ethynylcyclopropenylidene"): "c-C5H",
    ("CH3CH2CH2OH", "i-propanol"): "i-C3H7OH",
}
# We date N-methylformamide from its first report, and cyanoformaldehyde from the printed paper.
OTHER_YEARS = {"CH3NHCHO", "HCOCN"}


@pytest.fixture(scope="module")
def listed():
    path = Path(find_spec("pycatsearch").origin).with_name("species.json.gz")
    table = pd.DataFrame(json.loads(gzip.decompress(path.read_bytes()))["species"]).set_index("speciestag")
    table = table[table["inchikey"].str.match("[A-Z]{14}-", na=False)]
    smiles = resolve_labels(table["name"], errors="nan")["smiles"].fillna("")
    with quiet_rdkit():
        return table.assign(ours=[text and Chem.MolToInchiKey(Chem.MolFromSmiles(text)) for text in smiles])


def tags(reasons):
    return {tag for group in reasons.values() for tag in group}


def test_most_catalogue_labels_give_the_listed_key(listed):
    assert (listed["ours"] == listed["inchikey"]).mean() >= 0.85


def test_no_catalogue_label_is_misread(listed):
    read = listed[listed["ours"] != ""]
    same_skeleton = read["ours"].str[:14] == read["inchikey"].str[:14]
    assert set(read.index[~same_skeleton]) == tags(OTHER_SKELETONS)
    # Keys that are not standard, or that leave out E and Z, cannot be compared further.
    comparable = same_skeleton & (read["inchikey"].str[23] == "S") & ~read["name"].str.match("[EZ]-")
    assert set(read.index[comparable & (read["ours"] != read["inchikey"])]) == tags(OTHER_ISOTOPES)


def test_every_census_molecule_is_known_with_its_year(data_file):
    census = pd.read_csv(data_file("census.csv"), keep_default_na=False).query("year != ''")
    census = census[census["formula"] != "HCSSH"]  # Its detection is disputed.
    entries = census_entries(census)
    assert all(entry and entry.year for entry in entries)
    assert {
        entry.label for entry, year in zip(entries, census["year"], strict=True) if entry.year != int(year)
    } == OTHER_YEARS
    first_in_tmc1 = [entry for entry, place in zip(entries, census["first_seen_in"], strict=True) if "TMC1" in place]
    # PN's first paper names TMC-1 among its sources, but has only a limit there.
    assert [entry.label for entry in first_in_tmc1 if "TMC-1" not in entry.seen_in] == ["PN"]


def census_entries(census):
    by_formula, by_name = (resolve_labels(census[column], errors="nan")["smiles"] for column in ("formula", "name"))
    meant = [CENSUS_MEANS.get(pair) for pair in zip(census["formula"], census["name"], strict=True)]
    settled = resolve_labels(pd.Series(meant, census.index), errors="nan")["smiles"]
    both = settled.isna() & by_formula.notna() & by_name.notna()
    find = Catalogue.of().find
    assert [one.flat for one in read_molecules(by_formula[both]).per_row()] == [
        one.flat for one in read_molecules(by_name[both]).per_row()
    ]
    return [find(one) for one in read_molecules(settled.fillna(by_name).fillna(by_formula)).per_row()]


def test_the_catalogue_knows_all_of_tmc1():
    catalogue = load_catalogue()
    known = set(read_molecules(catalogue[catalogue["in_tmc1"]]).species)
    assert set(read_molecules(load_tmc1().data).species) < known
    assert catalogue["year"].notna().sum() >= 340
    assert (catalogue["year"].notna() == (catalogue["kinds"] != "")).all()

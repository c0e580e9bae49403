import numpy as np
import pytest

from foldsense.errors import InputError, UsageError
from foldsense.proteins.protein import Protein
from foldsense.structure import collection as structures
from tests.structure_files import (
    DATA,
    UROKINASE,
    build_all_variants,
    build_evidence,
    extract_chain,
    format_atom_lines,
    get_human_protein,
    get_structure_columns,
    set_b_factors,
    thread_sequence,
    write_pdb,
)


def scan_structure_columns(structure, gene="PLAU"):
    return build_evidence(structure=structure).build_structure_columns(
        [build_all_variants(get_human_protein(gene))]
    )


def test_a_lost_disulfide_is_shown_in_both_numberings():
    row = get_structure_columns(UROKINASE, "PLAU", "C209S")
    assert (row["structure"], row["structure_residue"]) == ("4ZHL.cif.gz", "U:42")
    assert (row["disulfide"], row["lost_interaction"]) == (225, "C209-C225")
    assert "C225" in row["neighbors"].split(",")
    assert "loses the disulfide bond to C225" in row["structure_reason"]


def test_an_insertion_code_is_shown():
    assert get_structure_columns(UROKINASE, "PLAU", "R201W")["structure_residue"] == "U:37A"


def test_a_mutant_structure_is_used_and_says_so():
    row = get_structure_columns(UROKINASE, "PLAU", "C299S")
    assert (row["structure_residue"], row["flags"]) == ("U:122", "structure_has_A")
    assert row["structure_identity"] == pytest.approx(0.99, abs=0.005)


def test_a_residue_that_is_not_modelled_gets_no_neighbours_environment():
    for change in ("K178A", "E426A"):
        row = get_structure_columns(UROKINASE, "PLAU", change)
        assert row["flags"] == "not_modelled"
        assert {key for key in row if row[key] is not None} == {"flags", "structure_reason"}


def test_a_fusion_partner_maps_to_no_residue():
    frame = scan_structure_columns(DATA / "6WQA.cif.gz", "ADORA2A")
    position = build_all_variants(get_human_protein("ADORA2A")).index + 1
    modelled = [(p, r) for p, r in zip(position, frame["structure_residue"], strict=True) if r]
    assert len(modelled) > 19 * 280
    assert all(residue == f"A:{position}" for position, residue in modelled)
    assert (
        "ligand ZMA" in get_structure_columns(DATA / "6WQA.cif.gz", "ADORA2A", "N253A")["partners"]
    )


def test_the_chain_is_found_by_sequence_and_can_be_chosen():
    entry = DATA / "7CFN.cif.gz"
    assert get_structure_columns(entry, "GNB1", "D76G")["structure_residue"] == "B:76"
    assert get_structure_columns(entry, "GPBAR1", "Y89A")["structure_residue"] == "R:89"
    assert get_structure_columns(entry, "GNB1", "D76G", chain="R")["flags"] == "no_structure"
    with pytest.raises(InputError, match="no protein chain Z; it has A, B, G, N, R"):
        get_structure_columns(entry, "GNB1", "D76G", chain="Z")
    with pytest.raises(UsageError, match="--structure"):
        build_evidence(chain="A")


def test_a_complex_and_its_cut_out_chain_differ_only_in_partners(tmp_path):
    whole, alone = (
        scan_structure_columns(UROKINASE),
        scan_structure_columns(write_pdb(extract_chain(), tmp_path / "alone.pdb")),
    )
    differing = {name for name in whole.columns if not whole[name].equals(alone[name])}
    assert differing == {"structure", "partners", "structure_reason"}
    row = get_structure_columns(UROKINASE, "PLAU", "H224A")
    assert row["partners"] == "chain P" and "next to chain P" in row["structure_reason"]


def test_dna_and_metals_are_partners():
    repressor = Protein("lacI", "MKPVTLYDVAEYAGVSYQTVSRVVNQASHVSAKTREKVEAAMAELNYIPNR")
    frame = build_evidence(structure=DATA / "1LCD.pdb.gz").build_structure_columns(
        [build_all_variants(repressor)]
    )
    partner_names = set(frame["partners"].str.split(",").explode().drop_nulls())
    assert partner_names == {"DNA chain B", "DNA chain C", "metal NA"}


@pytest.mark.parametrize("names", [{"HIS": "HIE", "CYS": "CYX"}, {"HIS": "HSD", "LYS": "LSN"}])
def test_a_simulation_model_gives_the_result_of_the_original(tmp_path, names):
    lines = []
    for line in format_atom_lines(extract_chain()):
        line = line[:17] + names.get(line[17:20], line[17:20]) + line[20:66]
        lines.append(line.replace(" CD1 ILE", " CD  ILE"))
        if line[12:16] == " CB ":
            lines.append(f"{line[:12]}HG21{line[16:30]}{float(line[30:38]) + 1:8.3f}{line[38:]}")
    lines.append("ATOM   9999  OW  SOL U 900      -5.000 -30.000 -10.000  1.00  0.00")
    (tmp_path / "md").mkdir()
    original = scan_structure_columns(write_pdb(extract_chain(), tmp_path / "a.pdb"))
    assert scan_structure_columns(write_pdb(lines, tmp_path / "md" / "a.pdb")).equals(original)


@pytest.mark.parametrize(
    ("own", "paralogue", "change"), [("HRAS", "KRAS", "G12V"), ("HBD", "HBB", "E7V")]
)
def test_a_close_paralogues_structure_is_not_the_proteins(tmp_path, own, paralogue, change):
    for gene, other in ((own, paralogue), (paralogue, own)):
        path = write_pdb(
            thread_sequence(get_human_protein(gene).sequence[1:146], 2), tmp_path / f"{gene}.pdb"
        )
        assert get_structure_columns(path, gene, change)["structure_residue"] == f"U:{change[1:-1]}"
        row = get_structure_columns(path, other, change)
        assert (row["flags"], row["rsa"]) == ("no_structure", None)
        assert f"{gene}'s, not {other}'s" in row["structure_reason"]


def test_an_unrelated_structure_is_named_as_such():
    reason = get_structure_columns(UROKINASE, "TP53", "R175H")["structure_reason"]
    assert reason == "nothing in 4ZHL.cif.gz matches the sequence of TP53"


def test_an_orthologues_structure_is_used_with_its_identity(tmp_path):
    sequence = get_human_protein("PTEN").sequence[:180]
    changed = np.random.default_rng(0).permutation(np.delete(np.arange(5, 175), 124))[:36]
    diverged = "".join("W" if i in changed else letter for i, letter in enumerate(sequence))
    row = get_structure_columns(
        write_pdb(thread_sequence(diverged, 501), tmp_path / "fly.pdb"), "PTEN", "R130Q"
    )
    assert row["structure_residue"] == "U:630"
    assert row["structure_identity"] == pytest.approx(0.8, abs=0.02)
    human_path = write_pdb(thread_sequence(sequence), tmp_path / "human.pdb")
    assert (
        get_structure_columns(human_path, Protein("fly", diverged), "R130Q")["structure_residue"]
        == "U:130"
    )


def test_a_c_alpha_trace_has_no_rsa(tmp_path):
    trace = [line for line in format_atom_lines(extract_chain()) if line[12:16] == " CA "]
    row = get_structure_columns(write_pdb(trace, tmp_path / "trace.pdb"), "PLAU", "C209S")
    assert (row["structure_residue"], row["rsa"], row["flags"]) == ("U:42", None, "no_side_chains")


def test_a_low_plddt_region_is_not_read(tmp_path):
    model = set_b_factors(extract_chain(), [45] * 40 + [92] * 207)
    path = write_pdb(model, tmp_path / "model.pdb", title="ALPHAFOLD MONOMER V2.0")
    low, high = (
        get_structure_columns(path, "PLAU", "C209S"),
        get_structure_columns(path, "PLAU", "C225S"),
    )
    assert (low["flags"], low["plddt"], low["rsa"], low["neighbors"]) == (
        "low_plddt",
        45,
        None,
        None,
    )
    assert (high["plddt"], high["disulfide"]) == (92, None)
    assert high["rsa"] is not None and "C209" not in high["neighbors"]


def test_a_bond_between_two_chains_of_one_protein_is_found(tmp_path):
    lines = format_atom_lines(extract_chain())
    cleaved = [f"{line[:21]}{'LH'[int(line[22:26]) > 50]}{line[22:]}" for line in lines]
    row = get_structure_columns(write_pdb(cleaved, tmp_path / "cleaved.pdb"), "PLAU", "C209S")
    assert row["disulfide"] == 225 and "disulfide to H:58" in row["partners"]


@pytest.fixture
def directory(tmp_path):
    write_pdb(extract_chain(), tmp_path / "a_coarse.pdb", resolution=3)
    write_pdb(extract_chain(), tmp_path / "b_whole.pdb", resolution=2)
    half = extract_chain()
    del half[0][0][120:]
    (tmp_path / "more").mkdir()
    write_pdb(half, tmp_path / "more" / "c_half.PDB", resolution=1)
    (tmp_path / "notes.txt").write_text("not a structure")
    (tmp_path / "broken.pdb").write_text("<html>")
    return tmp_path


def test_a_directory_gives_the_best_coverage_and_then_the_best_resolution(directory):
    chosen = [
        get_structure_columns(directory, "PLAU", c)["structure"]
        for c in ("C209S", "Q296W", "S376W")
    ]
    assert chosen == ["c_half.PDB", "b_whole.pdb", "b_whole.pdb"]


def test_a_directory_is_indexed_once_and_left_as_it_is(directory, monkeypatch):
    before = sorted(directory.rglob("*"))
    get_structure_columns(directory, "PLAU", "C209S")
    opened_paths, read = [], structures.read_structure
    monkeypatch.setattr(structures, "read_structure", lambda p: opened_paths.append(p) or read(p))
    assert get_structure_columns(directory, "PLAU", "S376A")["structure"] == "b_whole.pdb"
    assert opened_paths == [str(directory / "b_whole.pdb")]
    assert sorted(directory.rglob("*")) == before

    write_pdb(thread_sequence(get_human_protein("HRAS").sequence), directory / "b_whole.pdb")
    assert get_structure_columns(directory, "PLAU", "S376A")["structure"] == "a_coarse.pdb"
    (directory / "a_coarse.pdb").unlink()
    assert get_structure_columns(directory, "PLAU", "S376A")["flags"] == "not_modelled"


def test_a_directory_with_no_structure_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no structures"):
        get_structure_columns(tmp_path, "PLAU", "C209S")


def test_the_papers_recipe_requires_gapless_identical_chains_of_forty_residues(tmp_path):
    protein = get_human_protein("PTEN")
    whole = protein.sequence[:100]

    def is_accepted(parsed):
        provider = build_evidence(structure=write_pdb(parsed, tmp_path / "chain.pdb"))
        assert provider.get_environment(protein, np.array([20])).usable.all()
        return provider.get_environment(protein, np.array([20]), paper_recipe=True).usable.all()

    loop_missing = thread_sequence(whole)
    del loop_missing[0][0][50:60]
    assert is_accepted(thread_sequence(whole[:40])) and is_accepted(loop_missing)
    assert not is_accepted(thread_sequence(whole[:39]))
    assert not is_accepted(thread_sequence(whole[:50] + "W" + whole[51:]))
    assert not is_accepted(thread_sequence(whole[:50] + whole[60:]))

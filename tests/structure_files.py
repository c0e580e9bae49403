"""wwPDB entries, and edited copies of them that represent users' files."""

from pathlib import Path

import gemmi
import numpy as np

from foldsense.datasets.reference import load_reference
from foldsense.evidence.conservation import load_conservation, unpack_conservation
from foldsense.evidence.provider import EvidenceOptions, EvidenceProvider
from foldsense.proteins.alphabet import AMINO_ACIDS, OTHER, encode_sequence
from foldsense.proteins.variants import Variants
from foldsense.runtime import Runtime

DATA = Path(__file__).parent / "data"
UROKINASE = DATA.parent.parent / "examples" / "4ZHL.cif.gz"


def get_human_protein(gene):
    reference = load_reference()
    return reference.get_protein(reference.find_name(gene)[0].accession)


def build_variants(protein, *changes):
    for change in changes:
        assert protein.sequence[int(change[1:-1]) - 1] == change[0], change
    index = np.array([int(change[1:-1]) - 1 for change in changes])
    return Variants(protein, index, np.array([AMINO_ACIDS.index(c[-1]) for c in changes]))


def build_all_variants(protein):
    """Return all 19 substitutions of each standard residue, ordered by position."""
    residues = encode_sequence(protein.sequence)[:, None]
    return Variants(protein, *np.nonzero((residues != np.arange(OTHER)) & (residues != OTHER)))


def get_conservation(protein, profile=None):
    return unpack_conservation(load_conservation([protein], [profile]))


def build_evidence(**options):
    return EvidenceProvider(EvidenceOptions(**options), Runtime(threads=1, offline=True))


def get_structure_columns(structure, gene, change, **options):
    """Return one variant's structure columns."""
    protein = get_human_protein(gene) if isinstance(gene, str) else gene
    frame = build_evidence(structure=structure, **options).build_structure_columns(
        [build_variants(protein, change)]
    )
    return frame.row(0, named=True)


def extract_chain(entry=UROKINASE, chain="U"):
    """Return one protein chain alone, in one conformation."""
    parsed = gemmi.read_structure(str(entry))
    parsed.setup_entities()
    parsed.remove_ligands_and_waters()
    parsed.remove_alternative_conformations()
    for name in {other.name for other in parsed[0]} - {chain}:
        parsed[0].remove_chain(name)
    return parsed


def thread_sequence(sequence, first_number=1):
    """Return urokinase's coordinates under the residue names and numbers of another sequence."""
    parsed = extract_chain()
    del parsed[0][0][len(sequence) :]
    for number, (residue, letter) in enumerate(
        zip(parsed[0][0], sequence, strict=True), first_number
    ):
        residue.name = gemmi.expand_one_letter(letter, gemmi.ResidueKind.AA)
        residue.seqid = gemmi.SeqId(number, " ")
    return parsed


def format_atom_lines(parsed):
    lines = parsed.make_pdb_string().splitlines()
    return [line for line in lines if line.startswith(("ATOM", "HETATM"))]


def write_pdb(parsed, path, *, resolution=None, title=None):
    """Write atoms alone: no HEADER, SEQRES or CRYST1."""
    lines = parsed if isinstance(parsed, list) else format_atom_lines(parsed)
    if resolution:
        lines = [f"REMARK   2 RESOLUTION. {resolution:7.2f} ANGSTROMS.", *lines]
    if title:
        lines = [f"TITLE     {title}", *lines]
    path.write_text("\n".join(lines) + "\n")
    return path


def set_b_factors(parsed, values):
    for residue, value in zip(parsed[0][0], values, strict=True):
        for atom in residue:
            atom.b_iso = value
    return parsed

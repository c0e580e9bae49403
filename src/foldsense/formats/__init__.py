"""Bytes to values and back: tables, FASTA, structure files, alignments, VCF and GFF3."""

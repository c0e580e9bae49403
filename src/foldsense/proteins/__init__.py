"""Values only: proteins, substitutions and their notation, structures, residue mappings."""

"""Homologue search and clustering with MMseqs2."""

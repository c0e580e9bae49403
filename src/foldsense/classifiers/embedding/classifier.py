"""Classify with an `accurate` or `fast` model: sequence matches first, then ESM-2."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import compress, islice

import numpy as np

from foldsense.classifiers.base import (
    SEQUENCE_ONLY_FLAG,
    Domain,
    Floats,
    SuperfamilyPrediction,
    truncate_code,
)
from foldsense.classifiers.embedding.confidence import SuperfamilyRanker, compute_confidences
from foldsense.classifiers.embedding.merging import find_whole_hit, is_covered, merge_domains
from foldsense.classifiers.embedding.model import EmbeddingModel
from foldsense.classifiers.embedding.pooling import ProteinEmbedder, pool_spans
from foldsense.classifiers.embedding.projection import ProjectedSpans
from foldsense.classifiers.embedding.segmentation import Segmenter
from foldsense.classifiers.embedding.sequence_matches import SequenceHit
from foldsense.classifiers.embedding.spans import Spans, compute_lengths, get_segments
from foldsense.classifiers.human_domains import read_domains
from foldsense.datasets.reference import load_reference
from foldsense.errors import DownloadError
from foldsense.proteins.structure import Chain
from foldsense.runtime import Runtime, log

_BATCH_SIZE = 1000


class EmbeddingClassifier:
    """Assigns each domain the superfamily of the most similar library domain."""

    notice: str | None = None
    flags: tuple[str, ...] = ()

    def __init__(self, model: EmbeddingModel, runtime: Runtime, *, live: bool = False) -> None:
        """With `live`, only the sequence matches of the human domain table are used."""
        self._live = live
        self.model, self.min_confidence = model, model.min_confidence
        self.superfamilies: list[str] = model.library.superfamilies[1:].tolist()
        self.names: Mapping[str, str] = {}
        self._embedder = ProteinEmbedder(model.model_type, runtime)
        self._lacks_weights = False

    @cached_property
    def segmenter(self) -> Segmenter:
        """Cuts whole proteins into spans."""
        return self.model.create_segmenter()

    @cached_property
    def _ranker(self) -> SuperfamilyRanker:
        return SuperfamilyRanker(self.model.library)

    def classify(
        self,
        sequences: Iterable[str],
        *,
        whole: bool,
        top: int,
        chains: Iterable[Chain | None] | None = None,
    ) -> Iterator[list[Domain]]:
        """Yield each sequence's domains. `chains` is not used."""
        iterator = iter(sequences)
        while batch := list(islice(iterator, _BATCH_SIZE)):
            yield from self._classify_batch(batch, whole, top)

    def _classify_batch(self, batch: list[str], whole: bool, top: int) -> Iterator[list[Domain]]:
        uses_table = self.model.is_packaged and not whole
        stored = _read_stored_hits(batch, top, self._live) if uses_table else {}
        hits = [stored[s] if s in stored else self.find_hits(s, whole=whole) for s in batch]
        # Only the embedding gives runners-up.
        needs_model = [
            (self._live or sequence not in stored)
            and (top > 1 or not is_covered(sequence_hits, len(sequence)))
            for sequence, sequence_hits in zip(batch, hits, strict=True)
        ]
        results = self._embed(
            list(compress(batch, needs_model)), whole, top, is_optional=uses_table
        )
        for sequence, sequence_hits, is_embedded in zip(batch, hits, needs_model, strict=True):
            embedded = next(results, None) if is_embedded else []
            domains = merge_domains(sequence_hits, embedded or [], len(sequence))
            if embedded is None:
                domains = domains or [Domain(((0, len(sequence)),), ())]
                domains = [replace(d, flags=(*d.flags, SEQUENCE_ONLY_FLAG)) for d in domains]
            yield domains

    def _embed(
        self, sequences: list[str], whole: bool, top: int, *, is_optional: bool
    ) -> Iterator[list[Domain]]:
        """Yield each sequence's embedded domains, or stop if optional weights are absent."""
        if self._lacks_weights and is_optional:
            return
        reduce = partial(self.classify_residues, whole=whole, top=top)
        try:
            yield from self._embedder.map(
                sequences, reduce, None if whole else self.segmenter.input_matrix
            )
        except DownloadError as error:
            if not is_optional:
                raise
            self._lacks_weights = True
            log.warning("Only domains with a sequence match are reported: %s", error)

    def find_hits(self, sequence: str, *, whole: bool = False) -> list[SequenceHit]:
        """Return the confident sequence hits. With `whole`, at most one, over the sequence."""
        hits = [
            hit
            for hit in (self.model.matcher.find_hits(sequence) if self.model.matcher else [])
            if hit.domain.predictions[0].confidences[2] >= self.min_confidence
        ]
        if not whole:
            return hits
        whole_hit = find_whole_hit(hits, len(sequence))
        return [whole_hit] if whole_hit else []

    def classify_residues(
        self, residues: Floats, products: Floats, *, whole: bool = False, top: int = 1
    ) -> list[Domain]:
        """Return a protein's domains by its embedding alone, given `ProteinEmbedder`'s arrays."""
        if whole:
            spans = np.array([[0, len(residues), len(residues), len(residues)]])
        elif not len(spans := self.segmenter.segment_protein(products)):
            return []
        features = pool_spans(residues, spans)
        projected = self.model.projection.project_features(features, compute_lengths(spans))
        return create_domains(spans, self.predict_superfamilies(projected, top))

    def predict_superfamilies(
        self, spans: ProjectedSpans, top: int
    ) -> list[tuple[SuperfamilyPrediction, ...]]:
        """Return the `top` predictions of each span."""
        library, ranking = self.model.library, self._ranker.rank_superfamilies(spans, top)
        confidences = compute_confidences(ranking.features, self.model.coefficients)
        arrays = (ranking.library_rows, confidences, ranking.similarities)
        return [
            tuple(
                SuperfamilyPrediction(
                    truncate_code(library.codes[row].decode(), 3),
                    tuple(level_confidences),
                    library.ids[row].decode(),
                    "embedding",
                    similarity=similarity,
                )
                for row, level_confidences, similarity in zip(*ranks, strict=True)
            )
            for ranks in zip(*(array.tolist() for array in arrays), strict=True)
        ]


def create_domains(
    spans: Spans, predictions: Sequence[tuple[SuperfamilyPrediction, ...]]
) -> list[Domain]:
    """Pair each span with its predictions."""
    return list(map(Domain, map(get_segments, spans), predictions))


def _read_stored_hits(
    sequences: Sequence[str], top: int, only_sequence_matches: bool
) -> dict[str, list[SequenceHit]]:
    """Return the human table's domains of each reference sequence, as hits that take precedence."""
    accessions = {s: a for s in sequences if (a := load_reference().find_accession_by_sequence(s))}
    domains = read_domains([*accessions.values()], 1 if only_sequence_matches else top)
    return {
        sequence: [
            SequenceHit(domain, is_close=True)
            for domain in domains[accession]
            if domain.predictions[0].method == "sequence" or not only_sequence_matches
        ]
        for sequence, accession in accessions.items()
    }

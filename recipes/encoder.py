"""Train a residue encoder with PyTorch. It sees no clinical label.

For each amino acid at each residue it predicts whether mammals and Swiss-Prot homologues have it,
and it regresses the residue's contact counts in AlphaFold's model. The result goes into WORK, with
a fine quantiser; `recipes.atlas` fits the final one. The inputs of `--residues` residues are held
on the device, at 5 kB each for `accurate`.
"""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from foldsense.datasets.reference import load_reference
from foldsense.esm.backend import ResidueHead
from foldsense.esm.engine import Engine
from foldsense.esm.specs import MODEL_SPECS
from foldsense.esm.tiles import split_into_tiles
from foldsense.evidence.conservation import load_conservation, unpack_conservation
from foldsense.evidence.residue_encoder import (
    INPUT_CONSTANTS,
    TOKEN_COUNT,
    ResidueEncoder,
    assemble_values,
    concatenate_inputs,
)
from foldsense.proteins.alphabet import OTHER
from foldsense.runtime import Runtime, resolve_device
from recipes.alphafold_contacts import read_contact_counts
from recipes.directories import MODEL_TYPE_ARGUMENT, parse_arguments
from recipes.encoder_files import get_fine_encoder_path
from recipes.quantizer_fitting import fit_quantizer

HIDDEN_UNIT_COUNTS = {"accurate": (768, 512), "fast": (640, 512)}
EPOCH_COUNT, BATCH_SIZE, LEARNING_RATE, WEIGHT_DECAY, DROPOUT_RATE = 2, 2048, 1.5e-3, 0.1, 0.1
MIN_MAMMALS, MIN_CLOSE_HOMOLOGS, MIN_HOMOLOGS = 35, 4, 16
"""The least depth at which each target is used."""
CLOSE_HOMOLOG_LEVEL = 3
"""45% identity."""
TARGET_COUNT = 4
CONTACT_UNIT, CONTACT_LOSS_WEIGHT = 8.0, 0.1
VALIDATION_FRACTION = 0.02
SAMPLE_SIZE = 300_000
FINE_BYTES_PER_RESIDUE = 13


def select_proteins(residue_count):
    """Return a fixed random sample of reference proteins with about `residue_count` residues."""
    proteins = list(load_reference())
    proteins = [proteins[row] for row in np.random.default_rng(0).permutation(len(proteins))]
    totals = np.cumsum([len(protein.sequence) for protein in proteins])
    return proteins[: 1 + np.searchsorted(totals, residue_count)]


def build_targets(directories, proteins):
    """Return the residues, the (n, 4, 20) targets, their (n, 4) masks, and (n, 2) contacts."""
    conservation = unpack_conservation(load_conservation(proteins, [None] * len(proteins)))
    mammals, closeness = conservation.mammals, conservation.closeness
    targets = [
        mammals.values > 0,
        mammals.values >= 3,
        closeness >= CLOSE_HOMOLOG_LEVEL,
        closeness > 0,
    ]
    masks = [mammals.depth >= MIN_MAMMALS] * 2
    masks += [conservation.homolog_depth >= depth for depth in (MIN_CLOSE_HOMOLOGS, MIN_HOMOLOGS)]
    counts, contacts = dict(read_contact_counts(directories.data)), []
    for protein in proteins:
        is_modelled = len(counts.get(protein.id, ())) == len(protein.sequence)
        unknown = np.full((len(protein.sequence), 2), np.nan)
        contacts.append(counts[protein.id][:, :2] / CONTACT_UNIT if is_modelled else unknown)
    contacts = np.concatenate(contacts, dtype=np.float32)
    return conservation.residues.copy(), np.stack(targets, 1), np.stack(masks, 1), contacts


def compute_inputs(spec, proteins, runtime, device):
    """Run ESM-2. Return the network's raw inputs for each residue, as float16 on `device`."""
    tiles = [
        (protein.sequence, tile)
        for protein in proteins
        for tile in split_into_tiles(len(protein.sequence))
    ]
    engine = Engine(spec.checkpoint, runtime, likelihoods=True, layers=spec.predictor_layers)
    outputs = engine.map(
        (tile.extract_sequence(sequence) for sequence, tile in tiles),
        lambda output: torch.from_numpy(output.features).half(),
        ResidueHead(concatenate_inputs, INPUT_CONSTANTS),
    )
    width = len(spec.predictor_layers) * spec.checkpoint.width + OTHER + TOKEN_COUNT
    residue_count = sum(len(protein.sequence) for protein in proteins)
    inputs, start = torch.empty((residue_count, width), dtype=torch.float16, device=device), 0
    for (_, tile), features in zip(tiles, outputs, strict=True):
        rows = features[tile.owned]
        inputs[start : start + len(rows)].copy_(rows, non_blocking=True)
        start += len(rows)
    return inputs


def compute_losses(outputs, residues, targets, masks, contacts):
    """Return the mean cross-entropy of each target over the mutants, and the contact loss."""
    logits = outputs[:, :-2].view(-1, TARGET_COUNT, OTHER)
    is_other = residues[:, None] != torch.arange(OTHER, device=residues.device)
    weights = masks[:, :, None] & is_other[:, None]
    errors = functional.binary_cross_entropy_with_logits(logits, targets.float(), reduction="none")
    entropies = (errors * weights).sum((0, 2)) / weights.sum((0, 2)).clamp(min=1)
    is_known = ~contacts.isnan()
    squares = (outputs[:, -2:] - contacts.nan_to_num()).square() * is_known
    contact_error = squares.sum() / is_known.sum().clamp(min=1)
    return torch.cat([entropies, CONTACT_LOSS_WEIGHT * contact_error[None]])


def train_network(inputs, targets, hidden_unit_counts):
    """Return the fitted network, and the mean and the scale that standardise its inputs."""
    device, sample = inputs.device, inputs[:SAMPLE_SIZE].float()
    mean, scale = sample.mean(dim=0), sample.std(dim=0) + 0.05
    targets = [torch.from_numpy(array).to(device) for array in targets]
    torch.manual_seed(0)
    layers, width = [nn.Dropout(DROPOUT_RATE)], inputs.shape[1]
    for unit_count in hidden_unit_counts:
        layers += [nn.Linear(width, unit_count), nn.GELU("tanh")]
        width = unit_count
    network = nn.Sequential(*layers, nn.Linear(width, TARGET_COUNT * OTHER + 2)).to(device)

    def compute_batch_losses(rows):
        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
            outputs = network((inputs[rows].float() - mean) / scale)
        return compute_losses(outputs.float(), *(array[rows] for array in targets))

    training_count = int(len(inputs) * (1 - VALIDATION_FRACTION))
    step_count = EPOCH_COUNT * -(-training_count // BATCH_SIZE)
    optimizer = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(1, 30 * (step + 1) / step_count) * (1 - step / step_count)
    )
    for epoch in range(EPOCH_COUNT):
        network.train()
        for rows in torch.randperm(training_count, device=device).split(BATCH_SIZE):
            optimizer.zero_grad()
            compute_batch_losses(rows).sum().backward()
            optimizer.step()
            schedule.step()
        network.eval()
        with torch.no_grad():
            losses = compute_batch_losses(slice(training_count, None))
        print(f"Epoch {epoch + 1}: validation losses {losses.cpu().numpy().round(4)}", flush=True)
    return network, mean, scale


def export_network(network, mean, scale):
    """Return the arrays of `ResidueEncoder.network`. A tolerance is the mean of four log-odds."""
    arrays = {"mean": mean.cpu().numpy(), "scale": scale.cpu().numpy()}
    dense_layers = [layer for layer in network if isinstance(layer, nn.Linear)]
    for index, layer in enumerate(dense_layers):
        for name, parameter in ("weight", layer.weight.T), ("bias", layer.bias):
            parameter = parameter.detach()
            if layer is dense_layers[-1]:
                parameter = reduce_outputs(parameter)
            arrays[f"{name}{index}"] = parameter.half().contiguous().cpu().numpy()
    return arrays


def reduce_outputs(outputs):
    """Map the last axis from the training outputs to 20 tolerances and 2 contact counts."""
    tolerances = outputs[..., :-2].unflatten(-1, (TARGET_COUNT, OTHER)).mean(dim=-2)
    return torch.cat([tolerances, CONTACT_UNIT * outputs[..., -2:]], dim=-1)


def main(directories, model_type, residue_count):
    spec, runtime = MODEL_SPECS[model_type], Runtime()
    proteins = select_proteins(residue_count)
    targets = build_targets(directories, proteins)
    inputs = compute_inputs(spec, proteins, runtime, resolve_device(runtime.device))
    network, mean, scale = train_network(inputs, targets, HIDDEN_UNIT_COUNTS[model_type])

    sample, residues = inputs[:SAMPLE_SIZE].float(), targets[0][:SAMPLE_SIZE]
    with torch.no_grad():
        outputs = reduce_outputs(network((sample - mean) / scale)).cpu().numpy()
    likelihoods = sample[:, -TOKEN_COUNT - OTHER : -TOKEN_COUNT].cpu().numpy()
    values = assemble_values(likelihoods, outputs, residues)
    encoder = ResidueEncoder.from_parts(
        spec.predictor_layers,
        export_network(network, mean, scale),
        fit_quantizer(values, residues, FINE_BYTES_PER_RESIDUE),
    )
    get_fine_encoder_path(directories, model_type).write_bytes(encoder.content)


if __name__ == "__main__":
    residues_option = {"--residues": {"type": int, "default": 4_000_000}}
    main(*parse_arguments(__doc__, model_type=MODEL_TYPE_ARGUMENT, **residues_option))

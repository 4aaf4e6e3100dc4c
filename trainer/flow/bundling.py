"""A trained network as a bundle."""

import numpy as np

from agent import times
from agent.flows.schema import CLASSES, SCHEMA_VERSION
from agent.models.bundle import Bundle, Manifest
from agent.models.reference import reference_windows
from exporter.flow import export_flow
from trainer.flow.examples import Examples
from trainer.flow.network import FlowNetwork


def to_bundle(
    network: FlowNetwork, validation: Examples, version: int = 1, parent: str | None = None, description: str = ""
) -> Bundle:
    """An unsigned int8 bundle, or a `UserError` where that would lose over half a point on `validation`."""
    manifest = Manifest(
        task="flow",
        version=version,
        schema_version=SCHEMA_VERSION,
        inputs=list(network.inputs),
        classes=list(CLASSES),
        parent=parent,
        created=times.now(),
        description=description,
    )
    validation = validation.columns(network.inputs)
    # A site's few windows would set ranges that clip every class it has not seen.
    reference = Examples(*reference_windows()).columns(network.inputs)
    calibration = np.concatenate([validation.features, reference.features])
    return export_flow(network, network.to_bytes(), manifest, calibration, (validation.features, validation.labels))

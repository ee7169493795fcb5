"""Exports a cut encoder to ONNX, once, so that scoring never imports torch."""

import logging
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

from hearsay_engine.errors import ModelError
from hearsay_engine.models.cut import load_cut


def export(folder: Path, layers: int, target: Path, *, int8: bool) -> None:
    with _quiet(), tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        model = load_cut(folder, layers)
        exact = Path(scratch) / "fp32.onnx"
        free = torch.export.Dim.DYNAMIC
        # Only the GPU's graph is given padded batches, and so needs to be told what is padding.
        examples = dict(list(model.examples.items())[: 1 if int8 else None])
        torch.onnx.export(
            model,
            tuple(examples.values()),
            exact,
            input_names=list(examples),
            output_names=model.output_names,
            dynamic_shapes=tuple({0: free, 1: free} for _ in examples),
            external_data=False,
            verbose=False,
        )
        graph = onnx.load(exact)
        del graph.graph.value_info[:]  # The quantiser infers shapes again and trips on these.
        if not int8:
            onnx.save(graph, target)
            return
        # Without VNNI, x86 sums pairs of 8-bit products in 16 bits, which overflows.
        # Seven-bit weights (reduce_range) cannot, so every CPU gives the same answer.
        quantize_dynamic(
            graph,
            target,
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
        )


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter and quantiser print advice meant for their own developers."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)


if __name__ == "__main__":
    source, kept, precision, destination = sys.argv[1:]
    try:
        export(Path(source), int(kept), Path(destination), int8=precision == "int8")
    except ModelError as error:
        sys.exit(" ".join(str(error).split()))

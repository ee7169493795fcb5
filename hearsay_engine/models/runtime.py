"""Opens ONNX models with the settings that all of them share."""

from pathlib import Path

import onnxruntime

from hearsay_engine.errors import ModelError

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_AS_REQUESTED = 1  # An arena would otherwise double whenever it grows.

# The models run in turn, so one arena serves them all.
onnxruntime.create_and_register_allocator(
    onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    ),
    onnxruntime.OrtArenaCfg({"arena_extend_strategy": _AS_REQUESTED}),
)


def write_shareable(graph: Path, target: Path) -> None:
    """The same graph, with its weights beside it as this CPU reads them, which processes then map and share.

    They are also there as they were, so any other CPU gives the same answer, from a copy of its own.
    """
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.optimized_model_filepath = str(target)
    for name, value in {
        "optimized_model_external_initializers_file_name": target.with_suffix(".bin").name,
        "optimized_model_external_initializers_min_size_in_bytes": str(2**18),
        "save_external_prepacked_constant_initializers": "1",
    }.items():
        options.add_session_config_entry(f"session.{name}", value)
    onnxruntime.InferenceSession(graph, options, providers=[_CPU])


def open_session(path: Path, *, device: str = "cpu") -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # Clip lengths vary, so a plan for one is never reused.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Otherwise the arena keeps the room of every weight that is repacked, which is half as much again.
    options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
    options.add_session_config_entry("session.use_env_allocators", "1")
    provider = _CUDA if device == "cuda" else _CPU
    if provider not in onnxruntime.get_available_providers():
        raise ModelError("device is cuda, but onnxruntime has no GPU support. Install onnxruntime-gpu.")
    if provider == _CUDA:
        onnxruntime.preload_dlls()  # Finds CUDA and cuDNN where pip put them.
    try:
        session = onnxruntime.InferenceSession(path, options, providers=[provider])
    except Exception as error:  # onnxruntime's errors share no base class.
        raise ModelError(f"Cannot load {path}: {error}") from error
    # "Available" means only compiled in. If it cannot start, onnxruntime takes the CPU and raises nothing.
    if provider not in session.get_providers():
        raise ModelError(
            "device is cuda, but onnxruntime could not start on a GPU. Check the driver with nvidia-smi, and "
            "install onnxruntime-gpu[cuda,cudnn]; or set device to cpu."
        )
    session.disable_fallback()  # It would do the same after an error in a run.
    return session

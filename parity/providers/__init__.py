"""The runtimes, behind the interface in `base`. Their modules are imported in workers only."""

from parity.names import Precision, Provider

IMPLEMENTATIONS: dict[Provider, str] = {
    "cpu": "parity.providers.ort:CpuSession",
    "cuda": "parity.providers.cuda:CudaSession",
    "tensorrt": "parity.providers.tensorrt:TensorrtSession",
    "trt-engine": "parity.providers.trt_engine:EngineSession",
    "emulated": "parity.providers.emulated:EmulatedSession",
}


def meaningless(provider: Provider, precision: Precision) -> str | None:
    """Why this pair is skipped, or None when it runs."""
    if provider == "emulated" and precision not in ("fp16", "bf16", "amp"):
        return f"Emulation predicts fp16, bf16 and amp only, not {precision}."
    if provider == "cpu" and precision == "tf32":
        return "TF32 exists on NVIDIA GPUs only."
    if provider == "cpu" and precision == "bf16":
        return "The CPU provider has no bf16 kernels; the `emulated` provider predicts bf16."
    return None

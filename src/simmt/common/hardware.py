"""What a device can compute."""

import torch


def uses_bfloat16(precision: str, device: torch.device) -> bool:
    """`auto` takes it only where the hardware has it: torch also emulates it, slowly."""
    if precision != "auto":
        return precision == "bfloat16"
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()

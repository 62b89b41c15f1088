"""What a device can compute."""

import torch


def has_bfloat16(device: torch.device) -> bool:
    """In hardware: torch also emulates it, slowly."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()

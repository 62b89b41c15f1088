"""The type that training's matrix products are computed in."""

import torch


def product_type(precision: str, device: torch.device) -> torch.dtype:
    is_low = _has_bfloat16(device) if precision == "auto" else precision == "bfloat16"
    return torch.bfloat16 if is_low else torch.float32


def _has_bfloat16(device: torch.device) -> bool:
    """In hardware: torch also emulates it, slowly."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()

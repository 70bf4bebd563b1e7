"""AdamW, alone or beside Muon (Jordan et al. 2024), which learns convolutions from scratch in fewer steps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor


def _as_matrix(kernels: Tensor) -> Tensor:
    """A view, as long as the kernels are stored channels last."""
    return kernels.permute(0, 2, 3, 1).flatten(1)


class Optimizer:
    """Only matrices and kernels decay. With `orthogonal`, the kernels are Muon's."""

    def __init__(self, learned: Sequence[Tensor], weight_decay: float, orthogonal: bool) -> None:
        self.kernels = [p for p in learned if orthogonal and p.ndim == 4 and p.shape[1] > 1]
        rest = [p for p in learned if not any(p is kernel for kernel in self.kernels)]
        groups: list[dict[str, Any]] = [
            {"params": [p for p in rest if p.ndim > 1], "weight_decay": weight_decay},
            {"params": [p for p in rest if p.ndim <= 1], "weight_decay": 0.0},
        ]
        self.parts: list[torch.optim.Optimizer] = [torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)]
        self.matrices = [_as_matrix(kernel.detach()) for kernel in self.kernels]
        if self.matrices:
            self.parts.append(
                torch.optim.Muon(self.matrices, weight_decay=weight_decay, adjust_lr_fn="match_rms_adamw")
            )

    def step(self, learning_rate: float) -> None:
        """Apply the gradients, and clear them."""
        for kernel, matrix in zip(self.kernels, self.matrices, strict=True):
            matrix.grad, kernel.grad = None if kernel.grad is None else _as_matrix(kernel.grad), None
        for part in self.parts:
            for group in part.param_groups:
                group["lr"] = learning_rate
            part.step()
            part.zero_grad()

    def state_dict(self) -> dict[str, Any]:
        """What a resumed run needs."""
        return {key: part.state_dict() for key, part in zip(("optimizer", "muon"), self.parts, strict=False)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """The reverse of `state_dict`."""
        for key, part in zip(("optimizer", "muon"), self.parts, strict=False):
            part.load_state_dict(state[key])

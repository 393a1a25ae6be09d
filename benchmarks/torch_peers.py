"""The product's networks in PyTorch, holding the product's parameters."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn

torch.set_flush_denormal(True)  # As XLA does. Without it PyTorch's LSTM is unfairly slow.


def _set(parameter: torch.Tensor, value: np.ndarray) -> None:
    parameter.data = torch.tensor(np.ascontiguousarray(value))


def _like(layer: Any, params: dict[str, np.ndarray]) -> nn.Module:
    _set(layer.weight, params["kernel"].T)
    _set(layer.bias, params["bias"])
    return layer


def _conv(params: dict[str, np.ndarray], upsample: int = 1, pool: int = 1) -> list[nn.Module]:
    size, channels, features = params["kernel"].shape
    return [
        *([nn.Upsample(scale_factor=upsample)] if upsample > 1 else []),
        _like(nn.Conv1d(channels, features, size, padding=size // 2), params),
        *([nn.MaxPool1d(pool)] if pool > 1 else []),
        *([nn.ReLU(inplace=True)] if features > 1 else []),
    ]


class DCAE(nn.Module):
    def __init__(self, params: Any, pools: tuple[int, ...]) -> None:
        super().__init__()
        factors = list(enumerate((*pools, 1, 1)))
        self.encoder = nn.Sequential(
            *(m for i, f in factors for m in _conv(params[f"encoder_{i}"], pool=f))
        )
        self.decoder = nn.Sequential(
            *(m for i, f in factors[::-1] for m in _conv(params[f"decoder_{5 - i}"], upsample=f))
        )

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        return self.decoder(self.encoder(windows[:, None]))[:, 0]


class StackedBiLSTM(nn.Module):
    def __init__(self, params: Any, network: Any) -> None:
        super().__init__()
        stem = (
            m
            for i, pool in enumerate(network.stem_pools)
            for m in _conv(params[f"Conv_{i}"], pool=pool)
        )
        self.stem, self.hidden = nn.Sequential(*stem), network.hidden
        width = network.stem_channels if network.stem_pools else 1
        self.lstm = nn.LSTM(width, self.hidden, network.layers, bidirectional=True)
        for layer in range(network.layers):
            for direction, suffix in (("forward", f"l{layer}"), ("backward", f"l{layer}_reverse")):
                cell = params[f"BiLSTM_{layer}"][direction]
                _set(getattr(self.lstm, f"weight_ih_{suffix}"), cell["kernel"][: -self.hidden].T)
                _set(getattr(self.lstm, f"weight_hh_{suffix}"), cell["kernel"][-self.hidden :].T)
                _set(getattr(self.lstm, f"bias_ih_{suffix}"), cell["bias"])
                _set(getattr(self.lstm, f"bias_hh_{suffix}"), 0 * cell["bias"])
        first, last = (params["Head_0"][f"Dense_{i}"] for i in range(2))
        self.head = nn.Sequential(
            _like(nn.Linear(*first["kernel"].shape), first),
            nn.ReLU(),
            nn.Dropout(network.dropout),
            _like(nn.Linear(*last["kernel"].shape), last),
        )

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        _, (final, _) = self.lstm(self.stem(windows[:, None]).permute(2, 0, 1))
        return self.head(torch.cat([final[-2], final[-1]], dim=1))[:, 0]


def training_step(
    model: nn.Module,
    loss: Callable[..., torch.Tensor],
    inputs: np.ndarray,
    targets: np.ndarray,
    micro_batch: int,
) -> Callable[[], None]:
    """Return one step of Adam with clipped gradients, summed over micro-batches."""
    optimiser = torch.optim.Adam(model.parameters(), 1e-3, fused=True)
    parts = list(
        zip(
            torch.tensor(inputs).split(micro_batch),
            torch.tensor(targets).split(micro_batch),
            strict=True,
        )
    )

    def step() -> None:
        model.train()
        optimiser.zero_grad()
        for x, y in parts:
            (loss(model(x), y) / len(parts)).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()

    return step


@torch.inference_mode()
def apply(model: nn.Module, inputs: np.ndarray, batch: int = 64) -> np.ndarray:
    model.eval()
    return torch.cat([model(part) for part in torch.from_numpy(inputs).split(batch)]).numpy()

"""The papers' indicators and networks, and how each is trained."""

from typing import Any

from rul_jax.config.setting import Setting


def training(steps: int, batch_size: int, learning_rate: float) -> dict[str, Setting]:
    """Return a `train` section with these defaults."""
    return {
        "steps": Setting(steps, "The most optimiser steps."),
        "batch_size": Setting(batch_size, "Examples per step.", 1, 2**16),
        "learning_rate": Setting(learning_rate, "At the first step."),
        "schedule": Setting(
            "cosine",
            "Of the learning rate.",
            choices=("cosine", "warmup_cosine", "linear", "constant"),
        ),
        "optimiser": Setting("adam", "One of Optax's, such as `adamw:weight_decay=0.01,b1=0.8`."),
        "start_from": Setting("", "A run folder or a checkpoint that gives the first parameters."),
        "validate_every": Setting(50, "Steps between validations."),
        "patience": Setting(4, "Validations without a gain before training stops."),
    }


def _width(default: int | tuple[int, ...], what: str) -> Setting:
    return Setting(default, what, 1, 8192)


def _head(dense: int, dropout: float) -> dict[str, Setting]:
    return {
        "dense": _width(dense, "Units of the dense layer."),
        "dropout": Setting(dropout, "After the dense layer.", 0, 0.99),
    }


HEALTH = {
    "name": Setting(
        "auto", "The indicator. `auto` is `dcae_som` where it is the label, else `rms`."
    ),
    "input": Setting(
        "spectrum",
        "What the autoencoders read: each channel's log spectrum, or the paper's raw `windows`.",
        choices=("spectrum", "windows"),
    ),
    "smoothing": Setting(10, "Snapshots in the trailing mean.", 1, 4096),
    "dcae": {
        "structure": Setting(5, "A row of the pump paper's Table 3.", choices=range(1, 7)),
        "pools": Setting((2, 2, 2, 3), "The pooling factors of raw windows.", 1, 64),
        "train": training(400, 32, 3e-3),
    },
    "som": {
        "rule": Setting("batch", "`online` is the paper's rule.", choices=("batch", "online")),
        "samples": Setting(1024, "Sound examples that the map learns from.", 1, 10**6),
        "epochs": Setting(20, "Passes over them.", 1, 4096),
    },
    "sae": {
        "widths": _width((512, 256, 100), "Of the encoder's layers; the last is the code."),
        "train": training(300, 64, 1e-3),
    },
    "pascal": {
        "widths": _width((32, 32), "Of the hidden layers."),
        "train": training(500, 128, 3e-3),
    },
}

NETWORKS: dict[str, Any] = {
    "label": Setting(
        "auto",
        "What a network learns. `auto` is `indicator` for `bilstm` on windows, else `linear`.",
        choices=("auto", "indicator", "linear", "piecewise"),
    ),
    "bilstm": {
        "input": Setting(
            "codes",
            "What it reads: the indicator's past `codes`, or the paper's raw `windows`.",
            choices=("codes", "windows"),
        ),
        "offset_noise": Setting(1.0, "Added to a sequence of standardised codes in training.", 0),
        "equalise": Setting(True, "Give every unit's windows the same baseline spectrum."),
        "layers": Setting(5, "Bidirectional layers.", 1, 64),
        "hidden": _width(32, "Units in each direction."),
        "stem_pools": Setting(
            (4, 4, 5), "Pooling of raw windows; empty for raw time steps.", 1, 64
        ),
        "stem_channels": _width(16, "Of the convolutions before each pooling."),
        "readout": Setting(
            "final_states", "`last_step` is the paper's.", choices=("final_states", "last_step")
        ),
        **_head(64, 0.5),
        "train": training(300, 64, 3e-3),
    },
    "cnn_lstm": {
        "history": Setting(16, "Snapshots that the network reads.", 2, 4096),
        "channels": _width(32, "Of the convolution."),
        "hidden": _width(32, "Units of the LSTM."),
        **_head(32, 0.2),
        "train": training(400, 64, 2e-3),
    },
}

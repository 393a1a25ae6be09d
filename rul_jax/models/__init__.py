"""Models by name. They are imported only when used, so that checking a config is quick."""

from typing import NamedTuple

_TILTS = "rul_jax.models.link:TILTS"


class Entry(NamedTuple):
    """A model, and what it gets where the config says `auto` or 0."""

    path: str  # Of a `Method`, as `module:name`.
    section: str = ""  # The section of `config.model` that it reads.
    label: str | None = "linear"  # None for a model that learns from lifetimes alone.
    health: str = "rms"
    inner_folds: int = 3
    link: str = "rul_jax.models.label_link:LABEL"  # From its output to evidence.
    prior: str = "weibull"  # Among `forecast.prior.PRIORS`.
    decision: str = "cost"  # Among `forecast.decision.DECISIONS`.


MODELS = {
    "survival": Entry(
        "rul_jax.models.survival:SURVIVAL", "survival", label=None, inner_folds=8, link=_TILTS
    ),
    "bilstm": Entry("rul_jax.models.bilstm:BILSTM", "bilstm", label="indicator", health="dcae_som"),
    "cnn_lstm_am": Entry("rul_jax.models.cnn_lstm:CNN_LSTM_AM", "cnn_lstm"),
    "cnn_lstm": Entry("rul_jax.models.cnn_lstm:CNN_LSTM", "cnn_lstm"),
    "lstm_am": Entry("rul_jax.models.cnn_lstm:LSTM_AM", "cnn_lstm"),
    "cnn_bilstm": Entry("rul_jax.models.cnn_lstm:CNN_BILSTM", "cnn_lstm"),
    "age_only": Entry(
        "rul_jax.models.age_only:AGE_ONLY",
        label=None,
        inner_folds=1,
        link=_TILTS,
        prior="log_normal",
        decision="age",
    ),
}
BASELINES = ("age_only",)  # Evaluated beside every model.
AGE_ONLY = BASELINES[0]

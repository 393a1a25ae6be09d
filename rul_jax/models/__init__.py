"""Models by name. They are imported only when used, so that checking a config is quick."""

from typing import NamedTuple

GENERIC, AGE_ONLY, LIMIT = "generic", "age_only", "limit"


class Entry(NamedTuple):
    """A model, and what it gets where the config says `auto` or 0."""

    path: str  # Of a `Method`, as `module:name`.
    section: str = ""  # The section of `config.model` that it reads.
    label: str | None = "linear"  # None for a model that learns from lifetimes alone.
    health: str = "rms"
    inner_folds: int = 3
    link: str = "rul_jax.models.label_link:LABEL"  # From its output to evidence.
    prior: str = "pooled"  # Among `forecast.prior.PRIORS`.
    decision: str = "cost"  # Among `forecast.decision.DECISIONS`.
    follows_limit: bool = False  # Whether the reading of `data.failure_when` joins its forecast.
    description: str = ""  # Of a baseline, for a planner.


_SURVIVAL = Entry(
    "rul_jax.models.survival:SURVIVAL", "survival", label=None, inner_folds=4,
    link="rul_jax.models.tilts:BY_BOTH", follows_limit=True,
)  # fmt: skip
_RULE = Entry(
    "rul_jax.models.baselines:AGE", label=None, inner_folds=1,
    link="rul_jax.models.link:NO_EVIDENCE", prior="none",
)  # fmt: skip

MODELS = {
    "survival": _SURVIVAL,
    GENERIC: _RULE._replace(
        path="rul_jax.models.generic:GENERIC",
        link="rul_jax.models.tilts:BY_FRACTION",
        follows_limit=True,
    ),
    "linear_tilt": Entry(
        "rul_jax.models.linear_tilt:LINEAR_TILT",
        "survival",
        label=None,
        inner_folds=8,
        link="rul_jax.models.linear_tilt:LINK",
    ),
    "bilstm": Entry("rul_jax.models.bilstm:BILSTM", "bilstm", label="indicator", health="dcae_som"),
    "cnn_lstm_am": Entry("rul_jax.models.cnn_lstm:CNN_LSTM_AM", "cnn_lstm"),
    "cnn_lstm": Entry("rul_jax.models.cnn_lstm:CNN_LSTM", "cnn_lstm"),
    "lstm_am": Entry("rul_jax.models.cnn_lstm:LSTM_AM", "cnn_lstm"),
    "cnn_bilstm": Entry("rul_jax.models.cnn_lstm:CNN_BILSTM", "cnn_lstm"),
    AGE_ONLY: _RULE._replace(prior="log_normal", decision="age", description="age alone"),
    "no_signal": _SURVIVAL._replace(
        path="rul_jax.models.survival:NO_SIGNAL",
        follows_limit=False,
        description="the default model with its signals zeroed",
    ),
    "doubling": _RULE._replace(
        path="rul_jax.models.baselines:DOUBLING",
        decision="doubling",
        description="replace when the level has doubled",
    ),
    LIMIT: _RULE._replace(follows_limit=True, description="the trend of the reading alone"),
}
BASELINES = (AGE_ONLY, "no_signal", "doubling")  # Evaluated beside every model.

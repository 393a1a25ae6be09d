"""Where the recordings are, and what their files leave unsaid."""

from rul_jax.config.setting import Setting

DATA = {
    "name": Setting("custom", "The data set."),
    "root": Setting("", "The data's folder."),
    "subset": Setting(
        "FD001", "Which part of C-MAPSS to read.", choices=("FD001", "FD002", "FD003", "FD004")
    ),
    "units": Setting(
        "", "Which units to read. `*` stands for any text, and `1_2` for `Bearing1_2`."
    ),
    "channels": Setting("", "Which channels or trend columns to read, by name or position."),
    "main_channel": Setting("", "The channel that the papers' methods read; by default the first."),
    "covariates": Setting(
        "auto",
        "Columns that give the duty. `auto` takes those named for speed, load or torque; `none`, none.",
    ),
    "sample_rate_hz": Setting(
        0.0, "The sample rate, in place of what the files state.", 0, adjustable=True
    ),
    "measure": Setting(
        "",
        "The unit of measure of channels that state none, such as `g` or `mm/s`.",
        adjustable=True,
    ),
    "snapshot_per": Setting(
        "auto",
        "What holds one snapshot: a `file`, or in a file a `block` of rows, a `row` or a `group`. "
        "`auto` is `file`, but refuses a file that seems to hold several.",
        choices=("auto", "file", "block", "row", "group"),
        adjustable=True,
    ),
    "channel_files": Setting(
        "",
        "With a file per channel, the words that tell their names apart, such as `CH1,CH2`. "
        "`none` says that files which seem to be channels are snapshots.",
        adjustable=True,
    ),
    "period_s": Setting(0.0, "Seconds between files that have no times.", 0, adjustable=True),
    "max_gap_h": Setting(
        0.0,
        "The longest interval that counts as running time. 0 means five usual periods.",
        0,
        adjustable=True,
    ),
    "date_order": Setting(
        "auto",
        "How to read a date such as 01-03-2024.",
        choices=("auto", "day_first", "month_first"),
        adjustable=True,
    ),
    "time_zone": Setting(
        "",
        "The zone of times that state none, such as `Europe/Berlin`. Needed only if others state one.",
        adjustable=True,
    ),
    "failure_when": Setting(
        "", "A limit on a reading that defines failure, such as `flow_l_min<8`.", adjustable=True
    ),
    "baseline": Setting(20, "The first snapshots of a unit, taken as sound.", 1, 4096),
    "window": Setting(2400, "Samples per raw window.", 1, 2**24),
    "max_windows": Setting(10, "The most windows averaged per snapshot."),
}

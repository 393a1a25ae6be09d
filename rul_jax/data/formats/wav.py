"""Sound files. Whole-number samples are scaled to full scale 1."""

from pathlib import Path

import soundfile

from rul_jax.data import limits
from rul_jax.data.formats.stated import Fact, Recording, Series


def read(path: Path) -> list[Recording]:
    with soundfile.SoundFile(path) as file:
        limits.check_table(file.channels, file.frames)
        facts = (Fact("sample rate", file.samplerate), Fact("date", file.date))
        channels = file.read(dtype="float32", always_2d=True).T
    return [Recording([Series("", values) for values in channels], facts)]

"""Random streams addressed by what they are for, so that no result depends on who computes it."""

from dataclasses import dataclass
from zlib import crc32

import numpy as np


@dataclass(frozen=True)
class Streams:
    """The random streams of one trial. A fit is trial 0."""

    seed: int
    trial: int = 0

    def generator(self, purpose: str, block: int = 0) -> np.random.Generator:
        """The same purpose and block give the same numbers to every method, which pairs them."""
        key = (crc32(purpose.encode()), self.trial, block)
        sequence = np.random.SeedSequence(self.seed, spawn_key=key)
        return np.random.Generator(np.random.SFC64(sequence))

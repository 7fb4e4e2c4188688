"""Hamiltonian chains for a posterior that no one metric suits."""

import numpy as np

from pdfunc.inference.experiment import Experiment
from pdfunc.methods.sampling.base import Chains, Stage
from pdfunc.methods.sampling.guide import Guide
from pdfunc.numerics.sampling.local_moves import Walk

_JUMPS = 10


class LocalChains:
    def __init__(self, experiment: Experiment, generator: np.random.Generator) -> None:
        self.guide = Guide(experiment, generator)
        self.kept: list[list[Walk]] = []

    def __call__(self, stage: Stage) -> Chains:
        """A later round goes on from the one before: any mixture leaves the posterior as it is."""
        guide = self.guide
        if not self.kept:
            guide.ends = np.resize(stage.generator.permutation(guide.ends), stage.starts.shape)
        done = sum(len(walks[0].points) for walks in self.kept)
        self.kept.append(guide.walk(stage.draws - done, _JUMPS))
        points = np.hstack([[each.points for each in walks] for walks in self.kept])
        divergences, jumps, leaps = np.sum([w[1:] for each in self.kept for w in each], axis=0)
        draws = points[..., 0].size
        summary = {
            "sampler": "local",
            "guided": True,
            "divergences": int(divergences),
            "acceptance": jumps / draws / _JUMPS,
            "leapfrog_steps": leaps / draws,
        }
        return Chains(stage.density.points_of(guide.density, points), summary, can_go_on=True)

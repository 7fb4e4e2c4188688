"""Each point's uncorrelated residual follows Student's t, so that an outlier pulls weakly."""

from pdfunc.arrays import Array
from pdfunc.likelihoods.heavy_tailed import HeavyTailed, log_student_peak
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.options import Positive

_TINY = 1e-100  # keeps log1p(z) / z at 1 for a pull of exactly 0


class StudentT(HeavyTailed):
    """-2 ln L = (nu + 1) ln(1 + pull^2 / nu) for each point, plus a constant."""

    degrees_of_freedom: Positive = 4.0

    def rows(self, pulls: Node, sets: Array) -> list[Node]:
        freedom = self.degrees_of_freedom
        z = pulls * pulls / freedom + _TINY
        return [pulls * ((1 + 1 / freedom) * graph.apply("log1p", z) / z) ** 0.5]

    def log_peak(self, sets: Array) -> float:
        return len(sets) * log_student_peak(self.degrees_of_freedom, 1)

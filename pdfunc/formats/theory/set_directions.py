"""The directions in which a published set is uncertain, each worth one standard deviation."""

from typing import NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.error_rules import ErrorRule
from pdfunc.formats.theory.published_sets import PublishedSet
from pdfunc.numerics.components import normalised, principal_components, variance_left

_NEGLIGIBLE = 1e-6  # as a share of any variance


class Directions(NamedTuple):
    mixing: Array
    """[the centre and then each direction, member]"""
    replicas: Array | None
    """[replica, direction]"""
    width_lost: float = 0.0
    """The largest share of a PDF's error that lies in the directions left out."""
    symmetric_share: float = 1.0
    """The least share of a PDF's error that is left when pairs of members are symmetrised."""

    @classmethod
    def of(cls, published: PublishedSet, most: int) -> "Directions":
        """A Hessian set's own eigenvectors. Replicas, or too many, give principal components."""
        rule, members = published.rule, np.eye(published.rule.members)
        if rule.members == 1:  # a fit needs a parameter, even if it moves nothing
            return cls(np.array([[1.0], [0.0]]), None)
        centre, directions = rule.centre(members), rule.core_deviations(members)
        probes = published.probes()
        varies, widths = normalised(directions @ probes, centre @ probes)
        core = ErrorRule(rule.core, 1 + rule.count, rule.level)
        share = float(np.min(widths / core.sides(probes[:, varies]).mean(axis=0), initial=1))
        if rule.core != "replicas" and len(directions) <= most:
            return cls(np.vstack([centre, directions]), None, 0, share)
        rotation, components = principal_components(directions @ probes, centre @ probes)
        left = variance_left(components)
        count = int(np.clip(np.argmax(left < _NEGLIGIBLE), 1, most))
        rotation = rotation[:, :count]
        replicas = rotation * np.sqrt(rule.count - 1) if rule.core == "replicas" else None
        lost = 1 - np.sqrt(1 - min(left[count], 1))
        return cls(np.vstack([centre, rotation.T @ directions]), replicas, float(lost), share)

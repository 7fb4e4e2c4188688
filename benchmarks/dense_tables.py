"""The global fit as its peers see it: dense tables in single precision, with nothing left out.

They get every help that needs no approximation: the form's own few flavours, symmetric matrices,
and the covariance multiplied into the tables of DIS.
"""

import jax
import jax.numpy as jnp
import numpy as np

from pdfunc.model.qcd.flavours import PARTONS, flavour_names, partons_from
from pdfunc.model.qcd.tables import shared_nodes
from pdfunc.numerics import graph
from pdfunc.numerics.graph.operations import ELEMENTWISE, Library


class DenseTables:
    """whitened predictions = linear @ f + whitening @ (numerators / denominators).

    Those are rows of [quadratic forms of f, then the tables of ratios in DIS, then 1].
    """

    def __init__(self, experiment):
        model, points = experiment.problem.model, len(experiment.problem.data)
        processes, self.names = model.theory.processes, flavour_names(model.form.names)
        self.x = shared_nodes([table for each in processes for table in each.tables])
        to_partons = np.kron(partons_from(self.names), np.eye(len(self.x)))
        assert len(to_partons) == len(PARTONS) * len(self.x)
        linear, quadratic, simple = np.zeros((points, to_partons.shape[1])), [], []
        rows, operands = [], []
        for process in sorted(processes, key=lambda each: not each.numerator.is_hadronic):
            assert not process.subtracted
            own = []
            for table in process.tables:
                side, first = to_partons[table.columns(self.x)], len(quadratic) + len(simple)
                if table.is_hadronic:
                    found = np.float32(side.T) @ table.flat @ np.float32(side)
                    quadratic += [*(found + found.mT) / 2]
                elif process.denominator:
                    simple += [*table.flat @ side]
                else:
                    linear[process.rows] = table.flat @ side
                    break
                own.append(np.resize(first + np.arange(len(table.flat)), len(process.rows)))
            if own:
                rows.append(process.rows)
                operands.append([*own, np.full(len(process.rows), -1)][:2])
        whiten = experiment.covariance.whiten
        self.quadratic, self.simple = np.array(quadratic, np.float32), np.array(simple)
        self.linear = whiten(linear.T).T
        self.whitening = whiten(np.eye(points)[np.concatenate(rows)]).T
        self.above, self.below = np.hstack(operands)

    def flavours(self, form):
        return graph.concatenate([form.at(name, self.x) for name in self.names])

    def with_jacobian(self, f, slopes):
        """The whitened predictions and their derivatives, for df[node, parameter]."""
        halves = (self.quadratic.reshape(-1, len(f)) @ np.float32(f)).reshape(-1, len(f))
        values = np.r_[halves @ f, self.simple @ f, 1]
        changes = np.vstack([2 * halves, self.simple, 0 * f]) @ slopes
        below = values[self.below]
        ratios = values[self.above] / below
        changes = (changes[self.above] - ratios[:, None] * changes[self.below]) / below[:, None]
        both = self.linear @ np.c_[f, slopes] + self.whitening @ np.c_[ratios, changes]
        return both[:, 0], both[:, 1:]

    def in_jax(self, kind):
        """The arrays, for `predict`. As constants they would take minutes to compile."""
        small = (jnp.asarray(each, kind) for each in (self.simple, self.linear, self.whitening))
        return jnp.asarray(self.quadratic.reshape(-1, self.linear.shape[1])), *small

    def predict(self, arrays, f):
        """With the quadratic forms' derivative by hand, which reads their tables once."""
        quadratic, simple, linear, whitening = arrays
        fixed = jax.lax.stop_gradient(f)
        halves = (quadratic @ fixed.astype(jnp.float32)).reshape(-1, len(f)).astype(f.dtype)
        values = jnp.concatenate([halves @ (2 * f - fixed), simple @ f, jnp.ones(1, f.dtype)])
        return linear @ f + whitening @ (values[self.above] / values[self.below])


class _Jax(Library):
    def own(self, name):
        function = ELEMENTWISE[name].numpy
        return getattr(jnp, function.__name__, None) if isinstance(function, np.ufunc) else None

    def where(self, condition, then, otherwise):
        return jnp.where(condition, then, otherwise)


def evaluated_by_jax(output, leaf):
    """A form's graph, so that the peers follow whatever form the config has."""
    values = {}
    for node in graph.walk([output]):
        arguments = [values[each] for each in node.arguments]
        if node.is_constant:
            values[node] = node.payload
        elif not arguments:
            values[node] = leaf(node)
        elif node.operation == "linear":
            dense = (m if isinstance(m, np.ndarray) else m.toarray() for m in node.payload)
            values[node] = sum(map(jnp.matmul, dense, arguments))
        elif node.operation == "concatenate":
            values[node] = jnp.concatenate(arguments)
        else:
            values[node] = _Jax().apply(node.operation, *arguments)
    return values[output]

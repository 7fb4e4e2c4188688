"""How well Markov chains have mixed: Vehtari et al., Bayesian Analysis 16 (2021) 667."""

import numpy as np
from scipy import fft
from scipy.special import ndtri

from pdfunc.arrays import Array


def r_hat_and_ess(draws: Array) -> tuple[float, float]:
    """Rank-normalised split R-hat of draws[chain, draw], and the lesser of bulk and tail ESS."""
    half = draws.shape[1] // 2
    split = np.concatenate([draws[:, :half], draws[:, -half:]])
    low, median, high = np.quantile(split, [0.05, 0.5, 0.95])
    bulk = _normal_scores(split)
    with np.errstate(all="ignore"):
        r_hat = np.max([_r_hat(bulk), _r_hat(_normal_scores(np.abs(split - median)))])
        ess = np.min([_ess(each) for each in (bulk, split <= low, split <= high)])
    return float(np.nan_to_num(r_hat, nan=np.inf, posinf=np.inf)), float(np.nan_to_num(ess))


def _normal_scores(draws: Array) -> Array:
    """Eq. 14. Repeats of a rejected step share their average rank."""
    _, places, counts = np.unique(draws, return_inverse=True, return_counts=True)
    ranks = counts.cumsum() - (counts - 1) / 2
    return ndtri((ranks - 3 / 8) / (draws.size + 1 / 4))[places].reshape(draws.shape)


def _variances(draws: Array) -> tuple[float, float]:
    """Within chains, and overall (Eq. 3)."""
    within = draws.var(axis=1, ddof=1).mean()
    return within, within * (1 - 1 / draws.shape[1]) + draws.mean(axis=1).var(ddof=1)


def _r_hat(draws: Array) -> float:
    within, overall = _variances(draws)
    return np.sqrt(overall / within)


def _ess(draws: Array) -> float:
    """Eqs. 10 to 13, cut off by Geyer's initial monotone sequence."""
    length = draws.shape[1]
    size = fft.next_fast_len(2 * length, real=True)
    spectra = fft.rfft(draws - draws.mean(axis=1, keepdims=True), size)
    covariance = fft.irfft((spectra.real**2 + spectra.imag**2).mean(axis=0), size)[:length] / length
    within, overall = _variances(draws)
    correlation = 1 - (within - covariance) / overall
    correlation[0] = 1
    pairs = correlation[: length // 2 * 2].reshape(-1, 2).sum(axis=1)
    time = 2 * np.minimum.accumulate(pairs).clip(min=0).sum() - 1
    return draws.size / np.maximum(time, 1 / np.log10(draws.size))

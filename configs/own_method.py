"""A fit with iminuit that knows nothing of pdfunc.

As a script, it answers every trial in a folder: python own_method.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from iminuit import Minuit
from iminuit.cost import LeastSquares


def q(x, n, a, b):
    return n * x**a * (1 - x) ** b


def my_fit(data, request):
    minuit = Minuit(LeastSquares(data["x"], data["value"], data["error"], q), n=2, a=0.4, b=2)
    if not minuit.migrad().hesse().valid:
        return None
    x = request["x"].to_numpy()
    mean = q(x, *minuit.values)
    slopes = mean * np.array([np.ones(len(x)) / minuit.values["n"], np.log(x), np.log(1 - x)])
    variance = np.einsum("ix,ij,jx->x", slopes, minuit.covariance, slopes)
    return request.assign(mean=mean, std=np.sqrt(variance))


def overconfident_fit(data, request):
    result = my_fit(data, request)
    return None if result is None else result.assign(std=result["std"] / 2)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    request = pd.read_csv(folder / "request.csv")
    for path in folder.glob("*/data.csv"):
        if (result := my_fit(pd.read_csv(path), request)) is not None:
            result.to_csv(path.with_name("result.csv"), index=False)

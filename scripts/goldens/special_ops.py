"""Special functions, on both sides of each change of method and at their poles."""

import numpy as np
from record import Recorder

BESSEL = ["I0", "I0e", "I1", "I1e", "K0", "K0e", "K1", "K1e", "J0", "J1", "Y0", "Y1"]
UNARY = ["Lgamma", "Digamma", *("Bessel" + b for b in BESSEL), "Dawsn", "Expint", "FresnelSin", "FresnelCos", "Spence"]


def record(r: Recorder) -> None:
    points = np.array(
        [-7.3, -1, -0.4, 0, 1e-9, 0.01, 0.7, 1, 1.99, 2.01, 3.3, 6.4, 6.6, 11, 19.9, 20.1, 41, 43, np.inf, np.nan]
    )
    for op in UNARY:
        r.op(op, x=points)
        r.op(op, x=np.abs(r.floats(3)))
    for op in ("Erfinv", "Ndtri"):
        r.op(op, x=np.array([-2, -1, -0.9, 0, 1e-5, 0.3, 0.5, 0.999, 1, np.nan]))
    a, x = np.array([[-1], [0], [0.01], [0.5], [1], [3], [40.5]]), np.array([-1, 0, 0.02, 0.9, 1.1, 4, 39, 60])
    for op in ("Igamma", "Igammac", "IgammaGradA"):
        r.op(op, a=a, x=x)
    r.op("RandomGammaGrad", alpha=a, sample=x)
    r.op("Zeta", x=np.array([[0.5], [1], [1.5], [2], [3]]), q=np.array([-20.3, -1, -0.7, 0, 0.8, 30]))
    r.op("Polygamma", a=np.array([[-1], [0], [0.5], [1], [2], [5]]), x=np.array([-1.4, 0.8, 30]))
    r.op("Betainc", a=np.abs(r.floats(6)) * 9, b=np.abs(r.floats(6)), x=np.array([-1, 0, 0.2, 0.9, 1, 2], np.float32))
    r.op("Betainc", a=np.array(2.0), b=np.array([0, 0.5, 70]), x=np.array(0.1))
    r.op("Betainc", a=r.floats(2), b=r.floats(1), x=r.floats(), known=False)

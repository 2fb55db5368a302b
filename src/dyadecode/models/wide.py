"""Short rows that stand for wide ones: an L2 model depends only on the rows' dot products."""

import numpy as np
from scipy import linalg

from dyadecode.evaluate.data import Matrix
from dyadecode.models.solver import spectrum

_NEGLIGIBLE_EIGENVALUE = 1e-7
_NEGLIGIBLE_VARIANCE = 1e-5  # of the longest row's: what float32 products can resolve


def principal_scores(train: Matrix, test: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """Rotate a wide matrix onto its principal axes, which an L2 penalty does not notice.

    Returns the training rows, the test rows and the diagonal of the new XᵀX.
    """
    values, vectors = spectrum(train @ train.T)
    kept = values > _NEGLIGIBLE_EIGENVALUE * values[-1]
    values, vectors = values[kept], vectors[:, kept]
    lengths = np.sqrt(values)
    return vectors * lengths, (test @ train.T) @ (vectors / lengths), values


def row_products(train: Matrix, test: Matrix) -> Matrix:
    """Return the dot products of the training rows, then the test rows, with the training rows."""
    return np.concatenate([train @ train.T, test @ train.T])


def factorise(products: Matrix) -> tuple[Matrix, Matrix]:
    """Return short rows with these dot products, for training and for testing.

    Pivoted Cholesky factorisation is several times faster than finding principal axes.
    """
    n_train = products.shape[1]
    gram = products[:n_train]
    floor = _NEGLIGIBLE_VARIANCE * gram.diagonal().max()
    factor, pivots, rank, _ = linalg.lapack.spstrf(gram.T, tol=floor, lower=True)
    if not rank:
        return np.zeros((n_train, 1), np.float32), np.zeros_like(products[n_train:, :1])
    factor, pivots = np.tril(factor[:, :rank]), pivots - 1
    test = linalg.solve_triangular(
        factor[:rank], products[n_train:, pivots[:rank]].T, lower=True, check_finite=False
    )
    return factor[np.argsort(pivots)], test.T

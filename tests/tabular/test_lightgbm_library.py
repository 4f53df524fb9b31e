import lightgbm
import numpy as np
import pytest
from samples import blobs

from wherry.tabular.lightgbm_library import Booster


@pytest.mark.parametrize("objective", [{"objective": "binary"}, {"objective": "multiclass", "num_class": 3}])
def test_it_predicts_as_the_python_package_does(objective):
    X, y = blobs(200, 4, objective.get("num_class", 2), spread=4)
    X[::5, 0] = np.nan
    trained = lightgbm.train(objective | {"verbosity": -1, "num_threads": 1}, lightgbm.Dataset(X, y), 5)
    booster = Booster(trained.model_to_string().encode())
    assert np.array_equal(booster.predict(np.asfortranarray(X)), trained.predict(X).reshape(len(X), -1))
    with pytest.raises(ValueError, match="number of features"):
        booster.predict(X[:, :3])

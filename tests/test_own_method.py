"""A method of a user's own: registered, saved, and loaded in another process."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from samples import blobs

import wherry
from wherry.shallow.stages import Stage
from wherry.storage.model_file import read_model, write_model

MODULE = """
from dataclasses import dataclass

import numpy as np
import wherry
from wherry.shallow.embedders import Embedder
from wherry.shallow.stages import Stage


@dataclass(eq=False)
class Clip(Stage, kind="my-clip"):
    limits: np.ndarray

    def __call__(self, X, domain):
        return X.clip(-self.limits, self.limits)


@wherry.register_method
@dataclass(eq=False, repr=False, kw_only=True)
class Clipped(Embedder):
    name = "clipped"
    saved_attributes = ("limits_",)

    quantile: float = 0.9

    def _embed(self, task):
        self.limits_ = np.quantile(abs(task.source), self.quantile, axis=0)
        return [Clip(self.limits_)]
"""
LOADER = """
import json, sys, wherry
try:
    wherry.load("run")
except wherry.InputError as error:
    refusal = str(error)
was_imported = "clipped" in sys.modules
import clipped
model = wherry.load("run")
own = model.estimator
print(json.dumps([refusal, was_imported, model.predict("X.npy").tolist(), own.limits_.tolist(), own.quantile]))
"""


@pytest.fixture(autouse=True)
def own_folder_and_registry(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("wherry.registry._registered", {})
    exec(MODULE, {"__name__": __name__})


def test_it_opens_in_a_new_process_once_it_is_registered_there():
    X = blobs(spread=2, shift=1, seed=1)[0]
    result = wherry.label(blobs(spread=2), X, method="Clipped", settings={"quantile": "0.5"}, out="run")
    np.save("X.npy", X)
    Path("clipped.py").write_text(MODULE)  # It has the name that the model file gives, and is within reach.

    refusal, was_imported, labels, limits, quantile = json.loads(
        subprocess.check_output([sys.executable, "-c", LOADER])
    )

    assert "'clipped'" in refusal
    assert "register_method" in refusal
    assert not was_imported
    assert labels == result.labels.tolist()
    assert limits == result.model.estimator.limits_.tolist()
    assert quantile == 0.5


def test_a_stage_of_its_own_is_refused_by_name_in_an_export():
    model = wherry.label(blobs(), blobs(seed=1)[0], method="clipped").model
    with pytest.raises(wherry.InputError, match="no ONNX form of its stage Clip"):
        model.export("model.onnx")


def test_a_subclass_keeps_the_attributes_of_its_base_and_no_others():
    @wherry.register_method
    @dataclass(eq=False, repr=False, kw_only=True)
    class Noted(wherry.MEDA):
        name = "noted"
        saved_attributes = ("note_",)

    fitted = Noted().fit(*blobs(), X_target=blobs(seed=1)[0])
    fitted.note_ = {"by": "me"}
    fitted.save("model.safetensors")
    tree = read_model(Path("model.safetensors"))
    tree["method"]["attributes"]["gone_"] = 1
    write_model("model.safetensors", tree)

    loaded = wherry.load("model.safetensors").estimator
    assert (type(loaded), loaded.note_, loaded.mu_) == (Noted, {"by": "me"}, fitted.mu_)
    assert not hasattr(loaded, "gone_")


@pytest.mark.parametrize(
    ("method", "reason"),
    [
        (wherry.MEDA(), "takes a subclass"),
        (dict, "takes a subclass"),
        (type("Unnamed", (wherry.MEDA,), {}), "Unnamed needs a `name` of its own"),
        (type("Spaced", (wherry.MEDA,), {"name": "My method"}), "lower case and hyphens"),
        (type("Mine", (wherry.MEDA,), {"name": "auto"}), "wherry has a method 'auto'"),
    ],
)
def test_what_could_not_be_found_again_is_not_registered(method, reason):
    with pytest.raises(wherry.InputError, match=reason):
        wherry.register_method(method)


def test_a_stage_cannot_take_one_of_wherrys_kinds():
    with pytest.raises(wherry.InputError, match="wherry has a stage of the kind 'linear'"):

        class Mine(Stage, kind="linear"):
            pass

"""Accuracy and download size of frozen backbones, and what class names are worth. Each domain is the target in turn.

Features come from the cache where it has them. embedding_speed.py gives the speeds.
"""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from embedding_speed import BACKBONES
from huggingface_hub import hf_hub_download
from image_sets import IMAGE_SETS, image_domains
from measure import run_parts

from wherry import ImageSettings, InputWarning, label
from wherry.bench.trials import Trial
from wherry.core.image_settings import DEFAULT_BACKBONE
from wherry.deep import open_clip
from wherry.workflow.class_names import with_class_vectors
from wherry.workflow.inputs import Inputs

FEW_IMAGES = 3  # Per class, from one source.


def features(inputs, name):
    domains = [replace(domain, X=inputs.rows(domain).X) for domain in image_domains(name)]
    return [with_class_vectors(domain, inputs, []) for domain in domains]


def leaving_one_out(domains):
    return [Trial([other for other in domains if other is not target], target, None) for target in domains]


def accuracy(trial, method="auto", **images):
    result = label(trial.sources, replace(trial.target, y=None), method=method, images=ImageSettings(**images))
    return 100 * np.mean(result.labels == trial.target.y)


def megabytes(backbone):
    if backbone == DEFAULT_BACKBONE:
        path = hf_hub_download(backbone, open_clip.WEIGHTS)
    else:
        path = hf_hub_download(f"timm/{backbone}", "model.safetensors")
    return Path(path).stat().st_size / 1e6


def backbones():
    """The default on all three sets, and the others on the digits. `wherry bench ten` has those on the other two."""
    for backbone in BACKBONES:
        inputs = Inputs(images=ImageSettings(backbone=backbone))
        for name in IMAGE_SETS if backbone == DEFAULT_BACKBONE else ["digits"]:
            trials = leaving_one_out(features(inputs, name))
            for method in ("source-only", "auto"):
                scores = np.array([accuracy(trial, method) for trial in trials])
                print(f"{backbone}, {name}, {method}: {scores.mean():.2f}, the mean of {scores.round(1)}", flush=True)
        print(f"{backbone}: {megabytes(backbone):.0f} MB")


def names_alone(target):
    names = np.array(list(target.class_vectors))
    cosines = target.X @ np.array(list(target.class_vectors.values())).T
    return 100 * np.mean(names[cosines.argmax(1)] == target.y)


def few_of(domain):
    order = np.random.default_rng(0).permutation(len(domain))
    rows = np.concatenate([order[domain.y[order] == name][:FEW_IMAGES] for name in np.unique(domain.y)])
    return domain.take(np.isin(np.arange(len(domain)), rows))


def class_names():
    inputs = Inputs(images=ImageSettings())
    print("Sources | names alone | auto without names | auto")
    for name in IMAGE_SETS:
        domains = features(inputs, name)
        if not domains[0].class_vectors:
            print(f"{name}: its names are codes")
            continue
        pairs = list(zip(domains, [*domains[1:], domains[0]], strict=True))
        protocols = {
            "all other domains": leaving_one_out(domains),
            "the same, with label shift": [trial.skewed(0) for trial in leaving_one_out(domains)],
            "one domain": [Trial([source], target, None) for source, target in pairs],
            f"{FEW_IMAGES} images per class": [Trial([few_of(source)], target, None) for source, target in pairs],
        }
        for title, trials in protocols.items():
            rows = [
                [names_alone(trial.target), accuracy(trial, no_class_names=True), accuracy(trial)] for trial in trials
            ]
            print(f"{name}, {title} | " + " | ".join(f"{mean:.1f}" for mean in np.mean(rows, 0)), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", InputWarning)
    run_parts(backbones, class_names)

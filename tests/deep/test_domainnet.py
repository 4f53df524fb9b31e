import hashlib
import io
import zipfile

import pytest
from samples import COLOURS, picture

from wherry.bench import domainnet
from wherry.bench.store import Store


@pytest.fixture
def lists(real_data):
    return Store(real_data).path("domainnet_lists")


def test_the_official_lists_give_the_official_label_order(lists, tmp_path):
    (tmp_path / "data/domainnet/clipart").mkdir(parents=True)
    (tmp_path / "data/domainnet_lists").symlink_to(lists)
    domain = domainnet.read_split(Store(tmp_path / "data"), "clipart_test")
    names = dict(sorted(zip(domain.y, (path.split("/")[-2] for path in domain.X), strict=True)))
    assert (len(domain), len(names), names[0]) == (14604, 345, "aircraft_carrier")
    assert list(names.values()) != sorted(names.values())


def test_from_download_to_table(lists, tmp_path, serve, monkeypatch, wherry, tiny_resnet):
    """Three domains, cut to the first lines of three classes in the official lists, with generated pictures."""
    (served := tmp_path / "served").mkdir()
    for domain in ("clipart", "infograph", "sketch"):
        with zipfile.ZipFile(served / f"{domain}.zip", "w") as archive:
            for split, count in (("train", 8), ("test", 3)):
                official = [line.split() for line in (lists / f"{domain}_{split}.txt").read_text().splitlines()]
                kept = [entry for code in "012" for entry in [e for e in official if e[1] == code][:count]]
                (served / f"{domain}_{split}.txt").write_text("".join(f"{path} {code}\n" for path, code in kept))
                for seed, (path, code) in enumerate(kept):
                    picture(list(COLOURS)[int(code)], seed).save(content := io.BytesIO(), "JPEG")
                    archive.writestr(path, content.getvalue())
    monkeypatch.setattr(domainnet, "ADDRESS", serve(served))
    checksums = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in served.iterdir()}
    monkeypatch.setattr(domainnet, "CHECKSUMS", checksums)
    command = "bench", "domainnet", "--data", tmp_path, "--method", "meda", "--backbone", tiny_resnet

    status, _, error = wherry(*command)
    assert (status, "18 GB" in error, "non-commercial" in error) == (2, True, True)
    status, out, error = wherry(*command, "--image-size", 32, "--download")
    assert status == 0, error
    assert "infograph+sketch > clipart  100.0" in out
    assert "Partial" in out

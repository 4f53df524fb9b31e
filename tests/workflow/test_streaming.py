"""`predict` reads a large file a block at a time."""

import warnings

import numpy as np
import pandas as pd
import pytest
from samples import blobs, read_rows

from wherry import InputError, SourceOnly, label, load
from wherry.data.text import text_blocks
from wherry.shallow.chain import Chain


@pytest.fixture
def model(tmp_path):
    frame = pd.DataFrame(blobs(width=4)[0], columns=list("abcd")).assign(label=blobs(width=4)[1])
    label(frame, frame[list("abcd")], method=SourceOnly(), out=tmp_path / "run")
    return tmp_path / "run"


WRITERS = {
    "plain.csv": lambda frame, path: frame.to_csv(path, index=False),
    "wide.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=",", encoding="utf-16"),
    "windows.csv": lambda frame, path: frame.to_csv(path, index=False, encoding="utf-8-sig", lineterminator="\r\n"),
    "rows.parquet": lambda frame, path: frame.to_parquet(path),
    "rows.npy": lambda frame, path: np.save(path, np.ascontiguousarray(frame[list("abcd")])),
    "columns.npy": lambda frame, path: np.save(path, np.asfortranarray(frame[list("abcd")])),
    "rows.npz": lambda frame, path: np.savez_compressed(
        path, X=np.ascontiguousarray(frame[list("abcd")]), ids=frame.id.to_numpy(str)
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_read_in_blocks_gives_what_it_gives_whole(model, tmp_path, monkeypatch, wherry, name):
    frame = pd.DataFrame(blobs(900, 4, seed=1)[0], columns=list("abcd"))
    WRITERS[name](frame.assign(id=[f'café "{n}"\nnext line' for n in range(900)]), path := tmp_path / name)
    assert wherry("predict", model, path, "--out", tmp_path / "whole.csv")[0] == 0
    monkeypatch.setattr("wherry.data.streams.BLOCK_BYTES", 4096)
    monkeypatch.setattr("wherry.data.streams.MIN_TABLE_ROWS", 16)
    sizes, predict = [], Chain.predict_proba
    monkeypatch.setattr(Chain, "predict_proba", lambda self, X: sizes.append(len(X)) or predict(self, X))
    assert wherry("predict", model, path, "--out", tmp_path / "blocks.csv")[0] == 0
    assert read_rows(tmp_path / "blocks.csv") == read_rows(tmp_path / "whole.csv")
    assert max(sizes) <= 256 or name == "columns.npy"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_long_rows_still_come_many_to_a_block(tmp_path, ending):
    text = f"{'1,' * 200}1{ending}" * 100
    (tmp_path / "wide.csv").write_text(text, newline="")
    blocks = list(text_blocks(tmp_path / "wide.csv", None, 1000, 30))
    assert "".join(blocks) == text
    assert [len(block.splitlines()) for block in blocks] == [30, 30, 30, 10]


def test_a_fault_in_a_late_block_is_placed_and_leaves_no_file(model, tmp_path, monkeypatch):
    monkeypatch.setattr("wherry.data.streams.BLOCK_BYTES", 512)
    (tmp_path / "new.csv").write_text("a,b,c,d\n" + "1,2,3,4\n\n" * 400 + "1,2,oops,4\n" + "1,2,3,4\n" * 9)
    with warnings.catch_warnings(action="ignore"), pytest.raises(InputError, match="row 802, column 'c' holds 'oops'"):
        load(model).label_into(tmp_path / "out.csv", tmp_path / "new.csv")
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize("block_bytes", [512, 2**24])
def test_predict_picks_out_the_target_domain(model, tmp_path, monkeypatch, wherry, block_bytes):
    monkeypatch.setattr("wherry.data.streams.BLOCK_BYTES", block_bytes)
    monkeypatch.setattr("wherry.data.streams.MIN_TABLE_ROWS", 1)
    (tmp_path / "all.csv").write_text("site,a,b,c,d\n" + "A,1,2,3,4\n" * 200 + "c,1,2,3,4\nB,1,2,3,4\n" * 2)
    line = "predict", model, tmp_path / "all.csv", "--out", tmp_path / "out.csv", "--domain-column", "site"
    assert wherry(*line, "--target-domain", "C")[0] == 0
    assert [row["id"] for row in read_rows(tmp_path / "out.csv")] == ["200", "202"]
    assert "No row has 'D'" in wherry(*line, "--target-domain", "D")[2]

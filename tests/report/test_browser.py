"""The report in Chromium. It runs no script itself, so a second page frames it and takes its measure."""

import html
import json
import os
import re
import shutil
import subprocess
from itertools import product

import numpy as np
import pytest
from samples import blobs
from weather import weather

from wherry import label

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--no-proxy-server"),
    *("--disable-background-networking", "--disable-component-update"),
]
WIDTHS = (1100, 390)
MEASURE = """
<pre id="found"></pre>
<script>
function measure(frame) {
  const page = frame.contentDocument;
  const box = (selector) => [...page.querySelectorAll(selector)].map((node) => node.getBoundingClientRect());
  return {
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    height: page.documentElement.scrollHeight,
    verdict_top: box(".verdict")[0].top,
    plot_widths: box("svg").map((rectangle) => rectangle.width),
    picture_widths: [...page.images].map((image) => image.naturalWidth),
    requests: frame.contentWindow.performance.getEntriesByType("resource").length,
    scripts: page.scripts.length,
    text: page.body.innerText,
  };
}
onload = () => {
  const frames = [...document.querySelectorAll("iframe")];
  found.textContent = JSON.stringify(Object.fromEntries(frames.map((frame) => [frame.title, measure(frame)])));
};
</script>
"""
MARKUP = "<script>alert(1)</script>"

pytestmark = [
    pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH"),
    pytest.mark.filterwarnings("ignore::wherry.InputWarning"),
]


def reports():
    names = {"humidity": MARKUP, "celsius": "a_long_name_" * 12}
    target = weather(300, 1).assign(humidity=lambda table: table.humidity / 100, celsius=3.0, wind="north")
    yield "table", label(weather(400, 0, labelled=True).rename(columns=names), target.rename(columns=names))
    X, y = blobs(120, 36)
    images = (X * 8 + 128).clip(0, 255).astype(np.uint8).reshape(-1, 6, 6)
    yield "images", label((images, y), (images[:60] ^ 1, y[:60]), method="source-only")
    yield "classes", label(blobs(690, 8, 345), blobs(345, 8, 345, seed=1), method="1-nn")


def test_reports_show_whole_on_a_desk_and_on_a_phone(tmp_path, serve):
    frames = ""
    for (name, result), width in product(reports(), WIDTHS):
        (tmp_path / f"{name}.html").write_text(result.report(), "utf-8")
        frames += f'<iframe title="{name} {width}" src="{name}.html" width="{width}" height="800"></iframe>'
    (tmp_path / "index.html").write_text(frames + MEASURE, "utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [CHROMIUM, *FLAGS, *as_root, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", serve(tmp_path)]
    dumped = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    found = json.loads(html.unescape(re.search(r'(?s)<pre id="found">(.*?)</pre>', dumped)[1]))

    assert len(found) == 6
    for name, page in found.items():
        assert (page["overflow"], page["requests"], page["scripts"]) == (0, 0, 0), name
        assert page["verdict_top"] < 400, name
        assert min(page["plot_widths"]) > 200, name
        assert all(page["picture_widths"]), name
    assert f"{MARKUP} is scaled by about 0.01" in found["table 1100"]["text"]
    assert len(found["images 1100"]["picture_widths"]) >= 12
    assert found["classes 1100"]["picture_widths"] == [345]
    assert found["classes 1100"]["height"] < 6000

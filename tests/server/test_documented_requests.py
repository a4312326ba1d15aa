"""The requests of docs/serving.md, through curl itself."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from manual import DOCS
from PIL import Image

from resight import Index

PAGE = DOCS / "serving.md"


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl on PATH")
def test_the_requests_of_the_page_are_answered(serve, material, tmp_path):
    picture = Image.open(material.present.image).crop((195, 95, 605, 505)).resize((240, 240))
    for name in ("logo", "front", "side", "boot"):
        picture.save(tmp_path / f"{name}.jpg")
    Image.new("L", picture.size, 255).save(tmp_path / "side-mask.png")
    with Index.open(tmp_path / "index", create=True) as index:
        index.add(shutil.copy(material.collection / "clip.mp4", tmp_path / "tour.mp4"))
    home = str(serve(index.path, allow_writes=True).base_url)
    text = PAGE.read_text("utf-8").replace("\\\n", "").replace("http://127.0.0.1:8000", home).replace("83.5", "3")

    def ask(request):
        words = [*shlex.split(request), "--noproxy", "*", "--fail", "--silent"]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, check=True).stdout

    *searches, adding, removing = re.findall(r"^curl .*", text, re.MULTILINE)
    assert [json.loads(ask(request))["hits"][0]["name"] for request in searches] == ["tour.mp4"] * 2
    (added,) = json.loads(ask(adding))["files"]
    ask(re.sub(r"boots/boot-\w{12}\.jpg", added["id"], removing))
    assert not Path(added["path"]).exists()

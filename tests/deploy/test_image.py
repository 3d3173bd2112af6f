import re
from pathlib import Path

import yaml

from image import Image, instructions
from project import CHART, DEPLOY, NAME, PACKAGE, ROOT, run


def test_the_image_is_under_15_mb_and_needs_nothing_else(
    binary: Path, tmp_path: Path
) -> None:
    image = Image(binary)
    image.unpack(tmp_path)
    assert sum(path.stat().st_size for path in tmp_path.rglob("*")) < 15_000_000
    assert PACKAGE["version"] in run("chroot", tmp_path, *image.entrypoint, "--version")


def test_versions_follow_the_crate() -> None:
    assert instructions("FROM")[0].startswith(f"rust:{PACKAGE['rust-version']}-")
    assert (
        yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
        == PACKAGE["version"]
    )
    files = [*DEPLOY.rglob("*.yaml"), DEPLOY / "Dockerfile", ROOT / "docs/deploy.md"]
    tags = {
        tag
        for path in files
        for tag in re.findall(rf"{NAME}:(\d[\d.]+)", path.read_text())
    }
    assert tags == {PACKAGE["version"]}

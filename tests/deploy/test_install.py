"""`cargo install` gives a program that needs nothing from the checkout."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from logs import sample_traces
from project import NAME, ROOT, SAMPLE, run, stop
from scrape import TRACES, total, wait_for

TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
# Shares the libraries with `cargo test`, and spends no time on optimizing the crate itself.
QUICK = [
    "--debug",
    f"--config=profile.dev.package.{NAME}.opt-level=0",
    f"--config=profile.dev.package.{NAME}.debug=false",
]


def cargo(*args: str | Path, cwd: Path) -> None:
    run("cargo", *args, "--locked", "--target-dir", TARGET, cwd=cwd)


@pytest.fixture(params=["package", "git"])
def installed(request: pytest.FixtureRequest, tmp_path: Path) -> Path:
    sources = tmp_path / "sources"
    sources.mkdir()
    if request.param == "package":
        cargo("package", "--no-verify", "--allow-dirty", cwd=ROOT)
        crate = max(
            TARGET.glob(f"package/{NAME}-*.crate"),
            key=lambda path: path.stat().st_mtime,
        )
        run(
            "tar",
            "--extract",
            "--touch",
            "--strip-components=1",
            "--file",
            crate,
            cwd=sources,
        )
        origin = [f"--path={sources}"]
    else:
        origin = [f"--git={ROOT.as_uri()}"]
    cargo("install", *QUICK, f"--root={tmp_path}", *origin, cwd=tmp_path)
    shutil.rmtree(sources)
    return tmp_path / "bin" / NAME


def test_follows_a_log(installed: Path, private_network: None, tmp_path: Path) -> None:
    shutil.copy(SAMPLE, tmp_path / "apiserver.log")
    command = [installed, "run", "apiserver.log"]
    with subprocess.Popen(
        command, cwd=tmp_path, env={"HOME": str(tmp_path)}
    ) as exporter:
        try:
            wait_for(sample_traces(), lambda: total(TRACES))
        finally:
            stop(exporter)

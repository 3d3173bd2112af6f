"""Follows the Dockerfile without a container engine."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from project import DEPLOY, NAME, Object


def instructions(keyword: str) -> list[str]:
    lines = (DEPLOY / "Dockerfile").read_text().splitlines()
    return [
        line.removeprefix(f"{keyword} ")
        for line in lines
        if line.startswith(f"{keyword} ")
    ]


@dataclass(frozen=True)
class Image:
    binary: Path

    @property
    def entrypoint(self) -> list[str]:
        return list(json.loads(instructions("ENTRYPOINT")[-1]))

    @property
    def config(self) -> Object:
        """The settings of the last stage, as an image holds them."""
        return {
            "Entrypoint": self.entrypoint,
            "Cmd": json.loads(instructions("CMD")[-1]),
            "User": instructions("USER")[-1],
        }

    def unpack(self, root: Path) -> None:
        """Lays out the last stage, with this machine standing in for the build stage."""
        assert instructions("FROM")[-1] == "scratch"
        for stage, source, target in (
            copy.split() for copy in instructions("COPY")[1:]
        ):
            assert stage == "--from=build"
            path = root / target.lstrip("/")
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self.binary if source == f"/{NAME}" else source, path)

"""The Compose file, as Compose itself reads it."""

import json
import os

from project import DEPLOY, Object, run


def load_services(**variables: str) -> Object:
    file = f"--file={DEPLOY}/compose/compose.yaml"
    environment = {"PATH": os.environ["PATH"], **variables}
    text = run("docker-compose", file, "config", "--format=json", env=environment)
    services: Object = json.loads(text)["services"]
    return services

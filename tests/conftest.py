from dataclasses import dataclass

import msgspec
import pytest
from hypothesis import HealthCheck, settings

from astray.cli.main import main
from benchmarks.harness import DATA

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=HealthCheck,
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data. Tests that need it are skipped where it is absent."""
    folder = DATA
    if not folder.is_dir():
        pytest.skip("the public data is not here")
    return folder


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return [msgspec.json.decode(line) for line in self.out.splitlines()]


@pytest.fixture
def astray_cli(capsys, monkeypatch, tmp_path):
    """Runs a command line in this process, with `tmp_path` as the working folder."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main([str(word) for word in words])
        return Run(status, *capsys.readouterr())

    return run

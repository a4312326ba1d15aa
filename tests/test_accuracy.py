"""Floors for what the outside measuring tool prints for the real command. Times are left to the benchmark."""

import json
import shlex
import subprocess
import sys

import pytest

FLOORS = {
    "photos": {
        "map": 0.896,
        "phone.verified_precision": 0.98,
        "phone.verified_recall": 0.95,
        "objects.verified_precision": 0.9,
        "objects.verified_recall": 0.85,
        "logos.verified_precision": 0.9,
        "logos.verified_recall": 0.35,
        "landmarks.verified_precision": 0.9,
        "landmarks.verified_recall": 0.45,
    },
    "video": {"map": 0.8, "planted.verified_precision": 0.98, "planted.verified_recall": 0.65, "planted.located": 0.9},
}
# One false alarm in 35 absent topics, and one in 15.
CEILINGS = {
    "photos": {"absent.false_alarms": 0.029, "index.megabytes": 50},
    "video": {"absent.false_alarms": 0.067, "index.megabytes": 34},
}


@pytest.mark.slow
@pytest.mark.parametrize("suite", FLOORS)
def test_a_suite_keeps_its_accuracy_trust_and_size(shared_data, suite):
    command = [sys.executable, shared_data.parent / "tools" / "accept.py", shared_data / suite]
    command += ["--resight", shlex.join([sys.executable, "-m", "resight"])]
    figures = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    assert {name: figures[name] for name, floor in FLOORS[suite].items() if figures[name] < floor} == {}
    assert {name: figures[name] for name, ceiling in CEILINGS[suite].items() if figures[name] > ceiling} == {}

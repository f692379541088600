"""`myflight list` over a full week."""

import time

import pytest
import workload
from harness.recorder import myflight


@pytest.mark.flavors("mariadb")
@pytest.mark.parametrize("incident_every", [50, 1])
def test_a_week_is_listed_in_under_a_second(server, new_recorder, tmp_path, incident_every):
    workload.plant_a_week(tmp_path / "week", new_recorder(server).snapshot().path, incident_every)
    started = time.monotonic()
    listed = len(myflight("list", tmp_path / "week").stdout.splitlines()) - 1
    seconds = time.monotonic() - started
    workload.report(incidents_among_10080_files=listed, seconds=round(seconds, 2))
    assert listed == -(-10080 // incident_every) and seconds < 1

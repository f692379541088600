"""`myflight list` over a full week."""

import datetime
import os
import time

import pytest
import workload
from harness.recorder import myflight


@pytest.mark.flavors("mariadb")
@pytest.mark.parametrize("incident_every", [50, 1])
def test_a_week_is_listed_in_under_a_second(server, new_recorder, tmp_path, incident_every):
    real = new_recorder(server).snapshot().path
    for minute in range(7 * 1440):
        when = datetime.datetime(2026, 10, 4) + datetime.timedelta(minutes=minute)
        kind = "routine" if minute % incident_every else "incident.manual"
        (tmp_path / "week" / f"{when:%a}").mkdir(parents=True, exist_ok=True)
        os.link(real, tmp_path / f"week/{when:%a}/{when:%Y-%m-%dT%H-%M-%SZ}.{kind}.gz")
    started = time.monotonic()
    listed = len(myflight("list", tmp_path / "week").stdout.splitlines()) - 1
    seconds = time.monotonic() - started
    workload.report(incidents_among_10080_files=listed, seconds=round(seconds, 2))
    assert listed == -(-10080 // incident_every) and seconds < 1

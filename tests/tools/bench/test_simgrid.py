import os
import subprocess
from pathlib import Path

import pytest
from backbones import Backbone
from conftest import need


def test_routed_flows_take_as_long_as_in_simgrid(desk):
    need(Path("/usr/include/simgrid").is_dir() and "CONDA_PREFIX" not in os.environ, "Debian's SimGrid and compiler")
    peer = desk / "simgrid_peer"
    subprocess.run(
        ["g++", "-std=c++17", desk.root / "tools/bench/simgrid_peer.cpp", "-o", peer, "-lsimgrid"], check=True
    )
    for seed in range(20):
        backbone = Backbone(routers=4 + 2 * seed, hosts=5 + 4 * seed, seed=seed)
        run = desk.runs(desk.scenario(**backbone.scenario(desk.folder, rounds=4)), "--out", f"out-{seed}")[0]
        assert run["metrics"]["seconds"] == pytest.approx(backbone.in_simgrid(peer, rounds=4)[0], rel=1e-6)

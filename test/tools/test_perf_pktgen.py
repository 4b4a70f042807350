# SPDX-License-Identifier: BSD-3-Clause
"""The example for Pktgen, which is not packaged. A stub stands for it, and prints what is sent."""

import os

import pytest
from programs import SOURCE, run

PKTGEN = """
local sent, sending, destination = 0, false, "nobody"
local function nothing() end
pktgen = {
    screen = nothing, set = nothing, quit = nothing,
    portCount = function() return 1 end,
    set_mac = function(_, which, address) assert(which == "dst"); destination = address end,
    start = function() sending = os.getenv("LINK") ~= "down"; print(destination) end,
    stop = function() sending = false end,
    delay = function() sent = sent + (sending and 100 or 0) end,
    portStats = function(_, kind)
        local count = kind == "rate" and 100 or sent
        return {[0] = {opackets = count, ipackets = count, imissed = 0, oerrors = 0, ierrors = 0}}
    end,
}
"""
PEER = "02:00:00:00:ee:00"


def sweep(folder, status, **settings):
    script = SOURCE / "examples/pktgen/sweep.lua"
    env = os.environ | {"SWEEP_DESTINATION": PEER} | settings
    return run("lua5.4", "-e", PKTGEN, script, env=env, cwd=folder, status=status)


def test_each_size_goes_to_the_peer_and_gets_a_line(tmp_path):
    assert sweep(tmp_path, 0, SWEEP_SIZES="64,128", SWEEP_SECONDS="2").stdout.split() == [PEER] * 2
    lines = (tmp_path / "sweep.csv").read_text().splitlines()[1:]
    assert lines == [f"port,{size},100,100,400,400,0,0" for size in (64, 128)]


@pytest.mark.parametrize(
    ("name", "value"), [("SWEEP_DESTINATION", ""), ("SWEEP_SIZES", " "), ("SWEEP_RATE", "101")]
)
def test_a_bad_setting_is_named_and_nothing_is_sent(tmp_path, name, value):
    result = sweep(tmp_path, 1, **{name: value})
    assert (result.stdout, name in result.stderr) == ("", True)


def test_a_sweep_that_sends_nothing_fails(tmp_path):
    assert "sends nothing" in sweep(tmp_path, 1, LINK="down").stderr

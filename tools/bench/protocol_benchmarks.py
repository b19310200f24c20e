"""The cost of protocols on large networks."""

import json

from table import limit
from timing import Scenario, Simulator
from workloads import gossip_scenario


def flooding(hearsay: Simulator, scale: int) -> None:
    nodes = 10**6 * scale
    gossip = gossip_scenario(nodes, True)
    flood = {"network": gossip["network"], "algorithm": "flooding"}
    # One event leaves the set-up, which the gossip benchmark does not count either.
    whole, set_up = (hearsay.run(flood | stop) for stop in ({}, {"stop": {"events": 1}}))
    messages = json.loads(whole.output)["runs"][0]["metrics"]["delivered"]
    long, short = (hearsay.run(gossip | {"stop": {"rounds": rounds}}) for rounds in (3, 1))
    per_gossip_message = (long.seconds - short.seconds) / (2 * 8 * nodes)
    per_message = (whole.seconds - set_up.seconds) / messages
    limit(f"A message of flooding among {nodes:,} nodes, over one of gossip", per_message / per_gossip_message, 1, "×")
    limit("Peak memory of a node, likewise", whole.peak_bytes / long.peak_bytes, 1, "×")


def selecting(hearsay: Simulator, scale: int) -> None:
    def with_clients(clients: int, selection: object) -> Scenario:
        return {
            "network": {"topology": {"type": "server", "clients": clients}},
            "problem": {"type": "quadratic", "dimension": 10},
            "algorithm": {"type": "fedavg", "step": 0.1, "clients_per_round": 100, "selection": selection},
        }

    for name, keys in (
        ("uniform", {}),
        ("by_share", {}),
        ("round_robin", {}),
        ("power_of_choice", {"candidates": 200}),
    ):
        scenarios = (with_clients(clients * scale, {"type": name, **keys}) for clients in (10**4, 10**5))
        small, large = (hearsay.seconds_per_round(scenario, 30_000) for scenario in scenarios)
        limit(f"A round of 100 clients by {name}, for ten times the clients", large / small, 1.5, "×")

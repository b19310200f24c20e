"""How long deliveries take, and how that grows with the files."""

import json

import workloads
from table import limit
from timing import Cost, Scenario, Simulator


def caching(hearsay: Simulator, scale: int) -> None:
    def deliver(kilobytes: int, repeats: int) -> Cost:
        changes = ("--set", f"problem.file_size={kilobytes * scale}kB", "--set", f"repeats={repeats}")
        return hearsay.run(workloads.caching_scenario(), *changes, tries=1)

    # Ten small runs last about as long as a large one, so both meet as much of the machine's noise.
    turns = [(deliver(1500, 10), deliver(15_000, 1)) for _ in range(2)]
    small, large = (min(cost.seconds for cost in costs) for costs in zip(*turns, strict=True))
    limit(f"Example 2.2, {10**6 * scale:,} channel uses", small / 10, 10 * scale, "s")
    limit("Time for ten times the file", 10 * large / small, 12, "×")
    limit("Its memory, likewise", turns[0][1].peak_bytes / deliver(1500, 1).peak_bytes, 12, "×")


def array(hearsay: Simulator, scale: int) -> None:
    scenario = workloads.array_scenario(hearsay.folder, 9 * scale)
    work = f"An array of 50 users and {11_025 * scale:,} packets, checked and run"
    on_shared_link = hearsay.run(scenario).seconds
    limit(work, on_shared_link, 10, "s")
    scenario["network"] = {"channel": {"type": "erasure_broadcast", "erasure": [0.2] * 50}}
    limit("The same over an erasure channel", hearsay.run(scenario, tries=1).seconds / on_shared_link, 10, "×")


def _with_files_of(scenario: Scenario, kilobytes: int) -> Scenario:
    return scenario | {"problem": scenario["problem"] | {"file_size": f"{kilobytes}kB"}}


def _seconds_per_use(cost: Cost) -> float:
    return cost.seconds / float(json.loads(cost.output)["runs"][0]["metrics"]["channel_uses"])


def _growth(hearsay: Simulator, work: str, scenario: Scenario, kilobytes: int) -> None:
    small, large = (hearsay.run(_with_files_of(scenario, size), tries=2) for size in (kilobytes, 10 * kilobytes))
    limit(f"{work}: time for ten times the file", large.seconds / small.seconds, 12, "×")
    limit("Its memory, likewise", large.peak_bytes / small.peak_bytes, 12, "×")


def feedback(hearsay: Simulator, scale: int) -> None:
    scenario = workloads.feedback_scenario()
    own, example = (
        _seconds_per_use(hearsay.run(_with_files_of(each, kilobytes * scale)))
        for each, kilobytes in ((scenario, 400), (workloads.caching_scenario(), 1500))
    )
    limit("Feedback among 8 users: time for a channel use, over Example 2.2's", own / example, 1, "×")
    _growth(hearsay, "Feedback", scenario, 200 * scale)


def devices(hearsay: Simulator, scale: int) -> None:
    _growth(hearsay, "Delivery among 8 devices", workloads.device_scenario(), 2000 * scale)


CACHING = (caching, array, feedback, devices)

"""Gradient coding by fractional repetition (Tandon, Lei, Dimakis and Karampatziakis, 2017).

Use it with the partition {"type": "replicated", "copies": C}, and give the algorithm the same `copies`.
"""

import hearsay


class Worker(hearsay.Client):
    def answer(self, round: hearsay.ClientRound) -> None:
        round.send(round.gradient(round.received()))


@hearsay.algorithm("gradient_coding", client=Worker)
class GradientCoding(hearsay.Server):
    """Waits for the fastest client of each group, and still gets the gradient of all the data."""

    step: hearsay.Schedule
    copies: int = 2

    def is_enough(self, round: hearsay.ServerRound) -> bool:
        return len({client // self.copies for client in round.senders}) == self.nodes // self.copies

    def update(self, round: hearsay.ServerRound) -> None:
        by_group = {client // self.copies: self.copies * share * g for client, share, g in round.messages()}
        self.x = self.x - round.at(self.step) * sum(by_group.values())

"""Secure aggregation with pairwise masks (Bonawitz et al., 2017), without key agreement and secret sharing."""

import numpy as np

import hearsay


def mask(seed: float, size: int) -> np.ndarray:
    return np.random.default_rng(abs(int(seed))).normal(size=size) * (100 * float(np.sign(seed)))


class Masker(hearsay.Client):
    def answer(self, round: hearsay.ClientRound) -> None:
        others = [int(j) for j in round.received(0) if j not in (self.node, -1)]  # the invited, and then the dropouts
        seeds = [np.sign(j - self.node) * (1 + round.pair_random(j).below(2**23)) for j in others]
        if round.exchange == 0:
            g = round.relative_share(self.node) * round.gradient(round.received(1))
            return round.send(g + sum(mask(seed, g.size) for seed in seeds))
        round.send(seeds or [0])


@hearsay.algorithm("secure_sgd", client=Masker)
class SecureSgd(hearsay.Server):
    step: hearsay.Schedule

    def ask(self, round: hearsay.ServerRound) -> None:
        round.set_exchanges(2)
        self.masked = {client: values for client, _, values in round.messages()}
        self.invited: list[int] = self.invited if round.exchange else round.clients
        round.send([j for j in self.invited if j not in self.masked] or [-1])
        if round.exchange == 0:
            round.send(self.x)

    def update(self, round: hearsay.ServerRound) -> None:
        if self.masked and round.senders == list(self.masked):  # after a second dropout, some masks stay unknown
            left = sum(mask(seed, self.x.size) for _, _, seeds in round.messages() for seed in seeds)
            self.x = self.x - round.at(self.step) * (sum(self.masked.values()) - left) / len(self.masked)

"""Clustered federated learning with two models: IFCA (Ghosh, Chung, Yin and Ramchandran, 2020)."""

import numpy as np

import hearsay


class Member(hearsay.Client):
    def answer(self, round: hearsay.ClientRound) -> None:
        models = [round.received(0), round.received(1)]
        cluster = int(np.argmin([round.loss(model) for model in models]))
        round.send(round.gradient(models[cluster]))
        round.send_scalar(cluster)
        round.publish(models[cluster])  # for local_loss and local_accuracy
        round.log("in_second_cluster", cluster)


@hearsay.algorithm("ifca", client=Member)
class Ifca(hearsay.Server):
    """Each client trains the model that suits it better."""

    step: hearsay.Schedule
    spread: float = 1.0

    def start(self) -> None:
        self.models = [self.x - self.spread, self.x + self.spread]

    def ask(self, round: hearsay.ServerRound) -> None:
        for model in self.models:
            round.send(model)

    def update(self, round: hearsay.ServerRound) -> None:
        for (_, share, g), (_, _, cluster) in zip(round.messages(0), round.scalars(1), strict=True):
            self.models[int(cluster)] = self.models[int(cluster)] - round.at(self.step) * share * g
        self.x = np.mean(self.models, axis=0)

import hearsay


@hearsay.algorithm("my_private")
class MyPrivate(hearsay.Peer):
    """Each node keeps only its noisy model, so a sample can move a release through one gradient alone."""

    step: hearsay.Schedule

    def update(self, round: hearsay.Round) -> None:
        mixed = round.mix(self.x)
        self.x = round.privatize(mixed - round.at(self.step) * round.gradient(mixed))

    def sensitivity(self, adjacency: hearsay.Adjacency) -> list[float]:
        return [self.step(k + 1) * adjacency.gradient_gap(k) for k in range(adjacency.rounds)]

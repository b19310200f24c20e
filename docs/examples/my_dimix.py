import hearsay


@hearsay.algorithm("my_dimix")
class MyDimix(hearsay.Peer):
    """DIMIX, equation (4.2) of the thesis."""

    alpha: hearsay.Schedule
    beta: hearsay.Schedule
    compressor: hearsay.Compressor

    def send(self, round: hearsay.Round) -> None:
        round.send(self.x, self.compressor)

    def update(self, round: hearsay.Round) -> None:
        a, b = round.at(self.alpha), round.at(self.beta)
        self.x = (1 - b) * self.x + b * round.mix(self.x) - a * b * round.gradient(self.x)

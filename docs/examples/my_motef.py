import numpy as np

import hearsay


@hearsay.algorithm("my_motef")
class MyMotef(hearsay.Peer):
    """MoTEF (Islamov, Gao and Stich, 2024). `h_pull` and `u_pull` are (W − I) H and (W − I) U."""

    row_wise = True
    conserves_sum = True
    step: float
    gamma: float
    momentum_step: float
    compressor: hearsay.Compressor

    def start(self) -> None:
        self.m, self.v, self.y = np.zeros((3, *self.x.shape), self.x.dtype)
        # Sums over all rounds are kept in float64, so that rounding does not make them drift.
        self.h, self.h_pull, self.u, self.u_pull = np.zeros((4, *self.x.shape))

    def send(self, round: hearsay.Rows) -> None:
        if round.t == 1:
            self.m = self.v = round.gradient(self.x)
        self.y = self.x + self.gamma * self.h_pull.astype(self.x.dtype) - self.step * self.v
        m = self.m + self.momentum_step * (round.gradient(self.y) - self.m)
        self.v = self.v + self.gamma * self.u_pull.astype(self.x.dtype) + (m - self.m)
        self.m = m
        round.send(self.y - self.h.astype(self.x.dtype), self.compressor)
        round.send(self.v - self.u.astype(self.x.dtype), self.compressor)

    def update(self, round: hearsay.Rows) -> None:
        self.x = self.y
        for part, estimate, pull in ((0, self.h, self.h_pull), (1, self.u, self.u_pull)):
            sent = round.sent(part)
            estimate += sent
            pull += round.disagreement(sent, part)

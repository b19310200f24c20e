"""Leader election on a ring (Chang and Roberts, 1979). It needs no problem and no stop."""

import hearsay

CANDIDATE, ELECTED = 0, 1


@hearsay.algorithm("leader_election", logs={"leader": "max", "ticket": "max"})
class LeaderElection(hearsay.Protocol):
    """The highest ticket travels all the way round, and its owner then announces itself."""

    reliable_kinds = (CANDIDATE, ELECTED)

    def on_start(self, turn: hearsay.Node) -> None:
        self.ticket = turn.random().below(2**30) * self.nodes + self.node
        turn.log("ticket", self.ticket)
        self.pass_on(turn, self.ticket, CANDIDATE)

    def on_message(self, turn: hearsay.Node, sender: int, kind: int) -> None:
        ticket = int(turn.scalar())
        if kind == ELECTED:
            turn.log("leader", ticket % self.nodes)
            if ticket != self.ticket:
                self.pass_on(turn, ticket, ELECTED)
            turn.finish()
        elif ticket >= self.ticket:
            self.pass_on(turn, ticket, ELECTED if ticket == self.ticket else CANDIDATE)

    def pass_on(self, turn: hearsay.Node, ticket: int, kind: int) -> None:
        turn.send_scalar(ticket)
        turn.post((self.node + 1) % self.nodes, kind)

import hearsay


@hearsay.algorithm("my_gossip")
class MyGossip(hearsay.AsyncPeer):
    """At random times a node takes a gradient step and pushes its model to a neighbour."""

    step: hearsay.Schedule
    interval: float = 0.01

    def on_start(self, turn: hearsay.Turn) -> None:
        turn.set_timer(self.interval * turn.random().exponential())

    def on_timer(self, turn: hearsay.Turn, tag: int) -> None:
        self.x -= turn.at(self.step) * turn.gradient(self.x)
        turn.send(self.x)
        turn.post(turn.neighbours[turn.random().below(len(turn.neighbours))])
        turn.count_update()
        self.on_start(turn)

    def on_message(self, turn: hearsay.Turn, sender: int, kind: int) -> None:
        self.x = (self.x + turn.received()) / 2

"""A discrete-event simulator for caching and learning over imperfect networks."""

from hearsay._components import AsyncPeer, Peer, algorithm, objective
from hearsay._core import Adjacency, Compressor, InputError, Mismatch, Random, Round, Schedule, Timer, Turn
from hearsay._core import version as __version__
from hearsay._results import Results, Run, load, read_trace, replay
from hearsay._scenarios import analyze, run

__all__ = [
    "Adjacency",
    "AsyncPeer",
    "Compressor",
    "InputError",
    "Mismatch",
    "Peer",
    "Random",
    "Results",
    "Round",
    "Run",
    "Schedule",
    "Timer",
    "Turn",
    "__version__",
    "algorithm",
    "analyze",
    "load",
    "objective",
    "read_trace",
    "replay",
    "run",
]

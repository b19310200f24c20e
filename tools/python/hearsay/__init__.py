"""A discrete-event simulator for distributed learning, coded caching and other protocols over imperfect networks."""

from hearsay._algorithms import algorithm
from hearsay._compressors import Tensor, compressor
from hearsay._control import Choice, callback, selection
from hearsay._core import (
    Adjacency,
    Aggregator,
    ClientRound,
    Compressor,
    InputError,
    Mismatch,
    Node,
    Optimizer,
    Random,
    Round,
    Rows,
    Schedule,
    ServerRound,
    Timer,
    Turn,
)
from hearsay._core import version as __version__
from hearsay._deliveries import SymbolCaches, channel, delivery
from hearsay._functions import aggregator, erasure, metric, objective, partition, topology, weights
from hearsay._links import Sensing, access, activation, distribution, motion
from hearsay._models import DataShape, Loss, model
from hearsay._nodes import AsyncPeer, Client, EdgeServer, Peer, Protocol, Server
from hearsay._optimization import optimizer, regularizer, schedule
from hearsay._problems import Moment, Problem
from hearsay._reports import Log
from hearsay._results import Results, Run, load, read_trace, replay
from hearsay._scenarios import analyze, open_problem, run
from hearsay._schemes import Caches, placement, scheme

__all__ = [
    "Adjacency",
    "Aggregator",
    "AsyncPeer",
    "Caches",
    "Choice",
    "Client",
    "ClientRound",
    "Compressor",
    "DataShape",
    "EdgeServer",
    "InputError",
    "Log",
    "Loss",
    "Mismatch",
    "Moment",
    "Node",
    "Optimizer",
    "Peer",
    "Problem",
    "Protocol",
    "Random",
    "Results",
    "Round",
    "Rows",
    "Run",
    "Schedule",
    "Sensing",
    "Server",
    "ServerRound",
    "SymbolCaches",
    "Tensor",
    "Timer",
    "Turn",
    "__version__",
    "access",
    "activation",
    "aggregator",
    "algorithm",
    "analyze",
    "callback",
    "channel",
    "compressor",
    "delivery",
    "distribution",
    "erasure",
    "load",
    "metric",
    "model",
    "motion",
    "objective",
    "open_problem",
    "optimizer",
    "partition",
    "placement",
    "read_trace",
    "regularizer",
    "replay",
    "run",
    "schedule",
    "scheme",
    "selection",
    "topology",
    "weights",
]

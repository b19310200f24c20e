"""Datasets, tokens as inputs, a label for each position, and perplexity."""

import math

import numpy as np
import pytest
from conftest import need_module

import hearsay

torch = need_module("torch")
nn = torch.nn
TensorDataset = torch.utils.data.TensorDataset

TEXT = torch.randint(0, 7, (700, 5), generator=torch.Generator().manual_seed(0))
LABELS = ((TEXT + 1) % 7).masked_fill(torch.arange(5) > torch.arange(700)[:, None] % 9, -100)
SCENARIO = {
    "network": {"topology": {"type": "ring", "nodes": 3}},
    "problem": {"type": "bigram", "data": TensorDataset(TEXT[:100], LABELS[:100]), "batch": 8},
    "algorithm": {"type": "all_reduce_sgd", "step": 0.1, "optimizer": "adamw"},
    "stop": {"rounds": 20},
    "record": {"states": True},
}


@hearsay.model
def bigram(data):
    return nn.Embedding(data.classes, data.classes)


class Items(torch.utils.data.Dataset):
    def __init__(self, item):
        self.item = item

    def __len__(self):
        return 100

    def __getitem__(self, row):
        return self.item(row)


def one(changes=None, **options):
    return hearsay.run(SCENARIO, set=changes, **options).runs[0]


def test_perplexity_and_accuracy_are_over_the_labelled_positions_of_the_test_data():
    @hearsay.model(loss=lambda scores, labels: nn.functional.cross_entropy(scores.mT, labels, label_smoothing=0.2))
    def smoothed():
        return nn.Embedding(7, 7)

    for name in ("bigram", "smoothed"):
        run = one(
            {"problem.type": name, "problem.l2": 0.1, "problem.test_data": TensorDataset(TEXT[100:], LABELS[100:])}
        )
        scores = hearsay.open_problem(run).module(run.metrics["model"])(TEXT[100:])
        expected = math.exp(nn.functional.cross_entropy(scores.mT, LABELS[100:]))
        assert run.metrics["perplexity"] == pytest.approx(expected, rel=1e-5)
        is_right = (scores.argmax(2) == LABELS[100:])[LABELS[100:] >= 0]
        assert run.metrics["accuracy"] == pytest.approx(is_right.double().mean().item())


class WithState(nn.Embedding):
    def forward(self, tokens):
        return super().forward(tokens), None


@pytest.mark.parametrize(
    ("build", "labels", "loss"),
    [
        (nn.Embedding, LABELS.clamp(min=0), lambda y, t: nn.functional.cross_entropy(y.mT, t, ignore_index=0)),
        (nn.Embedding, LABELS.clamp(min=-1), lambda y, t: nn.functional.cross_entropy(y.mT, t, ignore_index=-1)),
        (nn.Embedding, TEXT, lambda y, t: nn.functional.cross_entropy(y[:, :-1].mT, t[:, 1:])),
        (WithState, LABELS, lambda y, t: nn.functional.cross_entropy(y[0].mT, t)),
    ],
)
def test_perplexity_is_over_the_labels_that_the_loss_scores(build, labels, loss):
    hearsay.model("own", loss=loss)(lambda: build(7, 7))
    order = (labels > 0).sum(1).argsort()  # so the nodes have unequal numbers of labels
    run = one(
        {
            "problem.type": "own",
            "problem.data": (TEXT[order], labels[order]),
            "problem.partition": "contiguous",
            "problem.shares": [234, 233, 233],
        }
    )
    module = hearsay.open_problem(run).module(run.metrics["model"])
    assert run.metrics["perplexity"] == pytest.approx(math.exp(loss(module(TEXT), labels)), rel=1e-5)


def test_a_loss_that_is_no_cross_entropy_has_no_perplexity():
    hearsay.model("own", loss=lambda y, t: ((y * torch.arange(7)).sum(2) - t).square().mean())(
        lambda: nn.Embedding(7, 7)
    )
    assert "perplexity" not in one({"problem.type": "own"}).metrics


def test_the_table_shows_the_perplexity_and_says_which_rows_it_is_of():
    assert "training perplexity" in str(hearsay.run(SCENARIO))


def test_without_test_data_the_perplexity_is_e_to_the_loss():
    run = one({"network.topology.nodes": 1})
    assert run.metrics["perplexity"] == pytest.approx(math.exp(run.metrics["loss"]))
    assert run.metrics["perplexity"] < 3


def test_every_form_of_the_same_tokens_gives_the_same_run():
    class Streamed(torch.utils.data.IterableDataset):
        def __iter__(self):
            return zip(TEXT[:100].tolist(), LABELS[:100].numpy(), strict=True)

    expected = one().metrics["model"]
    for data in (
        (TEXT[:100], LABELS[:100]),
        (TEXT[:100].numpy().astype(np.uint8), LABELS[:100].numpy().astype(np.int16)),
        Streamed(),
        Items(lambda row: {"input": TEXT[row], "labels": LABELS[row]}),
        {"dataset": TensorDataset(TEXT, LABELS), "samples": 100},
    ):
        assert list(one({"problem.data": data}).metrics["model"]) == list(expected)


def test_integer_features_stay_floats_for_a_module_that_takes_those():
    hearsay.model("dense")(lambda data: nn.Linear(5, data.classes))
    integers, floats = (one({"problem.type": "dense", "problem.data": (x, TEXT[:, 0])}) for x in (TEXT, TEXT.float()))
    assert integers.fingerprint == floats.fingerprint
    assert "perplexity" not in integers.metrics


def test_a_built_in_problem_takes_a_dataset_with_one_label():
    arrays = TEXT.float(), TEXT[:, 0]
    first, second = (
        one({"problem.type": "softmax", "problem.data": data}) for data in (arrays, TensorDataset(*arrays))
    )
    assert first.fingerprint == second.fingerprint


def test_the_problem_gives_the_rows_as_the_module_sees_them():
    inputs, labels = hearsay.open_problem(one()).train_data
    assert (inputs.dtype, labels.dtype) == (np.int64, np.int64)
    assert (inputs == TEXT[:100].numpy()).all() and (labels == LABELS[:100].numpy()).all()


def test_held_out_sequences_keep_their_labels():
    run = one({"problem.validation": 0.2, "problem.holdout": 0.2, "stop.rounds": 60})
    assert run.metrics["accuracy"] == run.metrics["local_accuracy"] == pytest.approx(1)


def test_a_run_on_a_dataset_replays_and_goes_on_from_a_checkpoint(tmp_path):
    changes = {"algorithm.compressor": {"type": "power_sgd", "rank": 2}}
    whole = one(changes, trace=True, out=tmp_path / "whole")
    hearsay.replay(next((tmp_path / "whole").glob("runs/*/events.trace")))
    one(changes | {"stop.rounds": 7}, checkpoint=True, out=tmp_path / "cut")
    assert one(changes, resume=True, out=tmp_path / "cut").fingerprint == whole.fingerprint


def test_privacy_protects_a_sequence_once_the_classes_are_declared():
    privacy = {"algorithm.privacy": {"clip": 1, "multiplier": 2}, "stop.rounds": 3}
    declared = one(privacy | {"problem.data": {"dataset": SCENARIO["problem"]["data"], "classes": 7}})
    plain = one(privacy | {"problem": {"type": "softmax", "batch": 8, "data": (TEXT[:100].float(), TEXT[:100, 0])}})
    assert declared.metrics["epsilon"] == plain.metrics["epsilon"]
    assert "give the same classes" in " ".join(one(privacy).analysis["notes"])
    assert "give the same" not in " ".join(declared.analysis["notes"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"problem.data": Items(lambda row: (torch.rand(5), 0))}, "returns different items each time"),
        ({"problem.data": Items(lambda row: (TEXT[0, : row % 3 + 1], 0))}, "items 0 and 1 differ in shape"),
        ({"problem.data": Items(lambda row: ("text", 0))}, "item 0 contains a str"),
        ({"problem.data": Items(lambda row: TEXT[row])}, "must be a tuple"),
        ({"problem.data": TensorDataset(TEXT + 2**24 + 1, LABELS)}, "float32 would round"),
        ({"problem.data": TensorDataset(TEXT, LABELS.clamp(min=-1))}, "has the label -1"),
        ({"problem.test_data": TensorDataset(TEXT, LABELS[:, :4])}, "differ in shape or type"),
        ({"problem.type": "softmax"}, "has 5 labels in each row"),
        ({"problem.partition": {"type": "dirichlet", "alpha": 1}}, "use iid or contiguous"),
        ({"network.byzantine": {"nodes": [0], "attack": "label_flip"}}, "needs a problem with classes"),
    ],
)
def test_data_that_cannot_be_used_is_refused_with_the_reason(changes, message):
    with pytest.raises(hearsay.InputError, match=message):
        one(changes)

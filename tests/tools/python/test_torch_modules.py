"""Common PyTorch modules train here as they do in a plain loop, or are refused with the reason."""

import copy

import numpy as np
import pytest
from conftest import need_module

import hearsay

torch = need_module("torch")
nn = torch.nn
F = nn.functional

ROWS, LENGTH, TOKENS = 300, 6, 11  # more rows than one pass of a measurement has
generator = torch.Generator().manual_seed(0)
VECTORS = torch.randn(ROWS, 4, generator=generator, dtype=torch.float64)
IMAGES = torch.randn(ROWS, 2, 5, 5, generator=generator, dtype=torch.float64)
SERIES = torch.randn(ROWS, LENGTH, 4, generator=generator, dtype=torch.float64)
TEXT = torch.randint(1, TOKENS, (ROWS, LENGTH), generator=generator)
CLASSES = (torch.arange(ROWS) >= 250).long() * 2  # sorted and unbalanced, and the class 1 is absent
IS_PADDING = torch.arange(LENGTH) >= 2 + torch.arange(ROWS)[:, None] * 5 // ROWS
NEXT = TEXT.roll(-1, 1)
PADDED = NEXT.masked_fill(IS_PADDING, -100)


class Module(nn.Module):
    """Named parts, and a function of the module and its inputs."""

    def __init__(self, forward, buffers=(), **parts):
        super().__init__()
        self.function = forward
        for name, part in parts.items():
            setattr(self, name, part)
        for name, values, *is_persistent in buffers:
            self.register_buffer(name, values, *is_persistent)

    def forward(self, *inputs, **named):
        return self.function(self, *inputs, **named)


def head(inputs=4):
    return nn.Linear(inputs, 3)


def after(*layers, inputs=4):
    return nn.Sequential(*layers, nn.Flatten(), head(inputs))


def language_model(forward, buffers=()):
    block = nn.TransformerEncoderLayer(8, 2, 16, dropout=0, batch_first=True)
    module = Module(forward, buffers, embed=nn.Embedding(TOKENS, 8), block=block, out=nn.Linear(8, TOKENS))
    module.out.weight = module.embed.weight
    return module


def causal(mask):
    return language_model(lambda m, x: m.out(m.block(m.embed(x), m.mask)), [("mask", mask)])


def frozen_below():
    module = after(nn.Linear(4, 4), nn.BatchNorm1d(4))
    module[0].requires_grad_(False)
    return module


def with_gradient_hook():
    module = head()
    module.weight.register_hook(lambda gradient: gradient.clamp(-0.01, 0.01))
    return module


def counting(m, x):
    if m.training:
        m.seen += len(x)
    return m.linear(x) * (1 + m.seen / 1000)


def by_position(outputs, labels):
    return F.cross_entropy(outputs.flatten(0, 1), labels.flatten())


def weighted(outputs, labels):
    return F.cross_entropy(outputs, labels, weight=outputs.new_tensor([1, 1, 5]))


def with_extra_loss(outputs, labels):
    return F.cross_entropy(outputs[0], labels) + outputs[1].square().mean()


def checkpointed(m, x):
    from torch.utils.checkpoint import checkpoint

    hidden = m.first(x)
    return checkpoint(m.last, hidden, use_reentrant=True) if hidden.requires_grad else m.last(hidden)


def slope_of(m, x):
    return torch.autograd.grad(m.net(x.requires_grad_()).sum(), x, create_graph=True)[0]


ON_TARGETS = [VECTORS, VECTORS[:, 0].sin()]
UPPER = torch.ones(LENGTH, LENGTH).triu(1)
ON_VECTORS, ON_IMAGES, ON_SERIES = ([inputs, CLASSES] for inputs in (VECTORS, IMAGES, SERIES))
# The module, the tensors of its Dataset, the plain loop's loss, and whether hearsay needs to be told that loss.
MODULES = {
    "batch norm": (lambda: after(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.GELU()), ON_VECTORS),
    "cumulative batch norm": (lambda: after(nn.BatchNorm1d(4, momentum=None)), ON_VECTORS),
    "convolution": (lambda: after(nn.Conv2d(2, 3, 3), nn.BatchNorm2d(3), nn.MaxPool2d(2), inputs=3), ON_IMAGES),
    "channels last": (lambda: after(nn.Conv2d(2, 3, 4), inputs=12).to(memory_format=torch.channels_last), ON_IMAGES),
    "instance norm": (lambda: after(nn.InstanceNorm2d(2, track_running_stats=True), inputs=50), ON_IMAGES),
    "layer norm and PReLU": (lambda: after(nn.LayerNorm(4), nn.PReLU()), ON_VECTORS),
    "in place": (lambda: after(nn.ELU(inplace=True)), ON_VECTORS),
    "weight norm": (lambda: nn.utils.weight_norm(head()), ON_VECTORS),
    "spectral norm": (lambda: nn.utils.parametrizations.spectral_norm(head()), ON_VECTORS),
    "frozen layer": (frozen_below, ON_VECTORS),
    "gradient hook": (with_gradient_hook, ON_VECTORS),
    "activation checkpoint": (lambda: Module(checkpointed, first=nn.Linear(4, 4), last=head()), ON_VECTORS),
    "large enough to borrow x": (lambda: after(nn.Linear(4, 400), nn.Linear(400, 400), inputs=400), ON_VECTORS),
    "counter": (lambda: Module(counting, [("seen", torch.tensor(0))], linear=head()), ON_VECTORS),
    "complex buffer": (
        lambda: Module(lambda m, x: m.linear((x * m.turn).imag), [("turn", torch.tensor(1 + 2j))], linear=head()),
        ON_VECTORS,
    ),
    "LSTM": (
        lambda: Module(lambda m, x: m.out(m.rnn(x)[0][:, -1]), rnn=nn.LSTM(4, 4, 2, batch_first=True), out=head()),
        ON_SERIES,
    ),
    "embedding bag": (lambda: nn.EmbeddingBag(TOKENS, 3), [TEXT, CLASSES]),
    "padding index": (lambda: nn.Embedding(TOKENS, TOKENS, padding_idx=1), [TEXT, NEXT], by_position),
    "mask of infinities": (lambda: causal(UPPER.masked_fill(UPPER > 0, -torch.inf)), [TEXT, NEXT], by_position),
    "boolean mask": (lambda: causal(UPPER > 0), [TEXT, PADDED], by_position),
    "padding mask": (
        lambda: language_model(lambda m, x, mask: m.out(m.block(m.embed(x), src_key_padding_mask=mask))),
        [TEXT, IS_PADDING, PADDED],
        by_position,
    ),
    "segmentation": (lambda: nn.Conv2d(2, 5, 1), [IMAGES, (IMAGES[:, 0].abs() * 2).long().clamp(max=4)]),
    "soft labels": (head, [VECTORS, VECTORS[:, :3].softmax(1)]),
    "class weights": (head, ON_VECTORS, weighted, True),
    "a loss module": (head, ON_VECTORS, nn.CrossEntropyLoss(label_smoothing=0.1), True),
    "several labels": (head, [VECTORS, (VECTORS[:, :3] > 0).double()], nn.BCEWithLogitsLoss(), True),
    "a column of labels": (
        lambda: nn.Linear(4, 1),
        [VECTORS, (VECTORS[:, :1] > 0).double()],
        nn.BCEWithLogitsLoss(),
        True,
    ),
    "two outputs": (
        lambda: Module(lambda m, x: (m.a(x), m.b(x)), a=head(), b=head()),
        ON_VECTORS,
        with_extra_loss,
        True,
    ),
    "loss on a column": (lambda: nn.Linear(4, 1), ON_TARGETS, lambda y, t: (y - t[:, None]).square().mean(), True),
    "loss that squeezes": (lambda: nn.Linear(4, 1), ON_TARGETS, lambda y, t: F.mse_loss(y.squeeze(1), t), True),
    "signs as labels": (head, [VECTORS, CLASSES - 1], lambda y, t: F.softplus(-y.sum(1) * t).mean(), True),
    "TorchScript": (lambda: torch.jit.script(after(nn.BatchNorm1d(4))), ON_VECTORS),
    "derivative inside": (
        lambda: Module(slope_of, net=nn.Sequential(nn.Linear(4, 3), nn.Tanh())),
        ON_TARGETS,
        lambda y, t: (y.sum(1) - t).square().mean(),
        True,
    ),
    "as many classes as positions": (
        lambda: Module(lambda m, x: m.conv(m.embed(x).mT), embed=nn.Embedding(TOKENS, 4), conv=nn.Conv1d(4, LENGTH, 1)),
        [TEXT, NEXT % LENGTH],
    ),
    "the same with the classes last": (lambda: nn.Embedding(TOKENS, LENGTH), [TEXT, NEXT % LENGTH], by_position),
    "time first": (
        lambda: Module(lambda m, x: m.embed(x.T), embed=nn.Embedding(TOKENS, TOKENS)),
        [TEXT, PADDED],
        lambda outputs, labels: by_position(outputs.transpose(0, 1), labels),
        True,
    ),
}
SCENARIO = {
    "precision": "float64",
    "network": {"topology": {"type": "server", "clients": 1}},
    "algorithm": {"type": "fedavg", "step": 0.05, "local_steps": 3, "optimizer": {"type": "sgd", "momentum": 0.9}},
    "stop": {"rounds": 2},
    "record": {"states": True},
}


def train(module, data, changes=None, **options):
    hearsay.model("tried", **options)(lambda: module)
    problem = {"type": "tried", "data": data, "partition": "contiguous"}
    return hearsay.run(SCENARIO | {"problem": problem}, set=changes, threads=1).runs[0]


def dataset(*tensors):
    return torch.utils.data.TensorDataset(*tensors)


def plain_loop(module, inputs, labels, loss):
    optimizer = torch.optim.SGD(module.parameters(), 0.05, momentum=0.9)
    for _ in range(6):
        optimizer.zero_grad()
        loss(module(*(each.clone() for each in inputs)), labels).backward()
        optimizer.step()
    optimizer.zero_grad()
    for each in module.parameters():
        (each._backward_hooks or {}).clear()
    final = loss(module.eval()(*(each.clone() for each in inputs)), labels)
    final.backward()
    gradient = torch.cat([each.grad.flatten() for each in module.parameters() if each.requires_grad])
    return final.item(), gradient.norm().item()


@pytest.mark.parametrize("name", MODULES)
def test_a_module_trains_as_in_a_plain_loop(name):
    build, (*inputs, labels), *losses = MODULES[name]
    loss = losses[0] if losses else F.cross_entropy
    torch.manual_seed(1)
    module = build().double()
    run = train(module, dataset(*inputs, labels), loss=loss if losses[1:] else None)

    final, gradient_norm = plain_loop(module, inputs, labels, loss)
    assert run.metrics["loss"] == pytest.approx(final, rel=1e-9)
    assert run.metrics["gradient_norm"] == pytest.approx(gradient_norm, rel=1e-8)
    trained = hearsay.open_problem(run).module(run.metrics["model"], run.metrics.get("buffers")).state_dict()
    for key, expected in module.state_dict().items():
        np.testing.assert_allclose(trained[key], expected, rtol=1e-8, atol=1e-12, err_msg=key)


@pytest.mark.parametrize("optimizer", ["sgd", "adamw"])
def test_a_large_module_takes_the_same_steps_tensor_by_tensor(optimizer):
    module = MODULES["large enough to borrow x"][0]()
    changes = {"precision": "float32", "problem.batch": 41, "algorithm.step": 0.001, "algorithm.optimizer": optimizer}
    # A proximal term needs the gradient as one vector, and this one is too small to change it.
    by_tensor, gathered = (
        train(module, dataset(*ON_VECTORS), changes | {"algorithm.proximal": pull}) for pull in (0, 1e-44)
    )
    np.testing.assert_array_equal(by_tensor.metrics["model"], gathered.metrics["model"])


def test_sparse_gradients_are_those_of_a_dense_embedding():
    dense = nn.EmbeddingBag(TOKENS, 3)
    sparse = copy.deepcopy(dense)
    sparse.sparse = True
    first, second = (train(module, dataset(TEXT, CLASSES)).metrics["model"] for module in (dense, sparse))
    np.testing.assert_allclose(first, second)


def test_a_lazy_layer_gets_its_shape_and_learns():
    run = train(nn.Sequential(nn.LazyLinear(4), nn.LazyBatchNorm1d(), head()), dataset(*ON_VECTORS))
    assert len(run.metrics["model"]) == 20 + 8 + 15
    assert run.metrics["loss"] < 1


def clamping(m, x):
    m.linear.weight.data.clamp_(-0.1, 0.1)
    return m.linear(x)


def smoothing(m, x):
    if m.training:
        m.mean = 0.9 * m.mean + 0.1 * x.mean()
    return m.linear(x - m.mean)


def tracking_the_peak(m, x):
    m.peak = torch.maximum(m.peak, x.max())
    return m.linear(x)


def with_teacher():
    def forward(m, x):
        m.teacher.weight.data.lerp_(m.student.weight.data, 0.1 * m.training)
        return m.student(x) + m.teacher(x)

    student = head()
    return Module(forward, student=student, teacher=copy.deepcopy(student).requires_grad_(False))


def with_closure():
    linear = head()
    return Module(lambda _, x: linear(x), linear=linear)


def with_complex_weight():
    weight = nn.Parameter(torch.randn(4, 3, dtype=torch.complex128))
    return Module(lambda m, x: (x.to(weight.dtype) @ m.weight).abs(), weight=weight)


@pytest.mark.parametrize(
    ("build", "tensors", "reason"),
    [
        (lambda: nn.Embedding(TOKENS, TOKENS, max_norm=1), [TEXT, NEXT], "changes its parameter weight"),
        (lambda: Module(clamping, linear=head()), ON_VECTORS, "changes its parameter linear.weight"),
        (lambda: Module(smoothing, linear=head(), mean=0), ON_VECTORS, "keeps mean between calls"),
        (lambda: Module(smoothing, [("mean", torch.tensor(0.0), False)], linear=head()), ON_VECTORS, "keeps mean"),
        (lambda: Module(tracking_the_peak, [("peak", torch.tensor(-torch.inf))], linear=head()), ON_VECTORS, "peak"),
        (lambda: Module(counting, linear=head(), seen=0), ON_VECTORS, "keeps seen"),
        (with_teacher, ON_VECTORS, "changes its frozen parameter teacher"),
        (with_closure, ON_VECTORS, "through a lambda or a closure"),
        (with_complex_weight, ON_VECTORS, "weight is complex"),
        (lambda: nn.LSTM(4, 3), ON_VECTORS, "pass your own `loss`"),
    ],
)
def test_a_module_that_would_train_otherwise_is_refused(build, tensors, reason):
    with pytest.raises(hearsay.InputError, match=reason):
        train(build().double(), dataset(*tensors))


def test_a_loss_that_reads_the_original_module_is_refused():
    module = head().double()
    with pytest.raises(hearsay.InputError, match="or its loss accesses weight"):
        train(module, dataset(*ON_VECTORS), loss=lambda y, t: F.cross_entropy(y, t) + module.weight.square().sum())


def test_a_loss_that_expects_flat_outputs_gets_them():
    module = nn.Linear(4, 1).double()
    run = train(module, dataset(*ON_TARGETS), loss=F.mse_loss, regression=True)
    expected, _ = plain_loop(module, [VECTORS], ON_TARGETS[1][:, None], F.mse_loss)
    assert run.metrics["loss"] == pytest.approx(expected)


def test_a_module_that_squeezes_a_single_row_trains_under_privacy():
    module = Module(lambda m, x: m.linear(x).squeeze(), linear=head())
    changes = {"algorithm.privacy": {"clip": 1, "multiplier": 1}, "problem.batch": 5}
    assert train(module, dataset(*ON_VECTORS), changes).status == "ok"


def test_a_loss_with_parameters_is_refused():
    with pytest.raises(hearsay.InputError, match="the loss has parameters"):
        train(head(), dataset(*ON_VECTORS), loss=nn.AdaptiveLogSoftmaxWithLoss(3, 3, [1], div_value=1))


@pytest.mark.parametrize("constant", [torch.full((3, 3), -torch.inf).triu(1), torch.tensor([2**24 + 1])])
def test_a_buffer_that_cannot_be_averaged_keeps_its_value_and_is_not_sent(constant):
    module = Module(lambda m, x: m.linear(x), [("kept", constant)], linear=head())
    changes = {"precision": "float32", "problem.buffers": "sent", "network.topology.clients": 2}
    run = train(module, (VECTORS, CLASSES), changes)
    assert run.status == "ok"
    assert run.metrics["bits"] == 2 * 2 * 2 * 15 * 32
    assert torch.equal(hearsay.open_problem(run).module(run.metrics["model"], run.metrics["buffers"]).kept, constant)


def test_a_counter_that_outgrows_float32_is_refused():
    module = Module(counting, [("seen", torch.tensor(2**24 - 400))], linear=head())
    with pytest.raises(hearsay.InputError, match="too large for the run"):
        train(module, dataset(*ON_VECTORS), {"precision": "float32", "algorithm.step": 0})


def test_a_last_row_joins_the_batch_before_it_if_batch_norm_needs_two():
    changes = {"problem.batch": 23, "algorithm.local_epochs": 1, "algorithm.local_steps": 1}  # 300 = 13 · 23 + 1
    flat = train(after(nn.BatchNorm1d(4)), dataset(*ON_VECTORS), changes)
    assert flat.metrics["buffers"][-1] == 2 * 13
    spatial = train(after(nn.BatchNorm2d(2), inputs=50), dataset(*ON_IMAGES), changes)
    assert spatial.metrics["buffers"][-1] == 2 * 14


def test_a_numpy_loss_gets_all_rows_at_once():
    @hearsay.model(regression=True)
    def spread():
        return hearsay.Loss(lambda x, features, targets: (targets.var() + x[0], np.ones(1)), start=[0])

    run = hearsay.run(SCENARIO | {"problem": {"type": "spread", "data": (VECTORS, CLASSES), "partition": "contiguous"}})
    assert run.runs[0].metrics["loss"] - run.runs[0].metrics["model"][0] == pytest.approx(CLASSES.numpy().var())

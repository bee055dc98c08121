"""Rewrites an exported transformer so that its matrix products are done in 8-bit integers.

Each scale is either fixed here or belongs to one token. ONNX Runtime's own quantiser has a scale
for the whole batch, which makes a text's vector depend on its neighbours. The constants below gave
the vectors nearest to float32's.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, NodeProto, helper, numpy_helper
from tokenizers import Tokenizer

from intentbench.encoders.encoder import Vectors

# Seven bits, since AVX2 adds two products in 16 bits, which full-sized weights could overflow.
LARGEST_WEIGHT = 63
LARGEST_INPUT = 255
# The integer that stands for zero. An activation function's output is never far below zero.
SIGNED_ZERO, ACTIVATION_ZERO = 128, 48
# Real text reaches further than the samples do.
HEADROOM = 1.25
# This share of the channels' spread moves into the weights, as in SmoothQuant (Xiao et al. 2023).
SMOOTHING = 0.6
# A few channels are many times wider than the median one. They stay in float32, as in LLM.int8
# (Dettmers et al. 2022).
OUTLIER_RATIO, MOST_OUTLIERS = 7, 8
TINY = 1e-9
ONNX_RUNTIME = "com.microsoft"
# From this version of ONNX on, a reduction takes its axes as an input.
AXES_AS_INPUT = 18

# Runs a model on sample texts, and gives each of the named tensors with a line for each token.
Observe = Callable[[ModelProto, list[str]], Mapping[str, Vectors]]

# Made-up texts that show how large an encoder's values get. They come from no dataset. Changing
# them changes the int8 encoder, so raise `INT8_RECIPE` too.
MESSAGES = """\
?
no
thanks!!!
ok, bye :)
20% off
#48213-B
hello there
what is this
STOP SENDING THESE
yes, that one please
is it going to snow tomorrow?
who wrote that song
turn the heating down a bit
I can't log in any more.
why was I charged $14.99 twice?
my parcel still hasn't come
how do you say "river" in Polish
remind me at 6:45 am to call mum
do you have these in a size 9
wat time do u close on sunday
I'd like to speak to a human, not a robot
please cancel everything and give me my money back
write to me at someone@example.com
are there any trains from Leeds to York after ten
which of the two plans is cheaper for a family of four?
my knee has been hurting since last week, what should I do
you have been no help at all and I am very angry
the screen goes black whenever I open the settings page
could you tell me how many eggs go into a lemon cake
we're moving house on 3 March, so our address will change\
""".splitlines()
# Tokens from all over the vocabulary stand for other topics: how many texts of each length.
SCATTERED = {1: 24, 3: 16, 8: 12, 40: 2}
LONGEST = 128


class Dense(NamedTuple):
    """A dense layer: a product with stored weights, and the addition of a bias."""

    product: NodeProto
    addition: NodeProto
    weights: Vectors
    bias: Vectors


def quantise(model: ModelProto, observe: Observe) -> None:
    """Replaces each dense layer of `model`, in place. The rest stays in float32."""
    graph = model.graph
    # Attention's three layers share one input, which is rounded once.
    by_input = defaultdict(list)
    for layer in _dense_layers(graph):
        by_input[layer.product.input[0]].append(layer)
    if not by_input:
        return
    samples = observe(model, list(by_input))
    replacements: dict[str, list[NodeProto]] = {}
    for source, layers in by_input.items():
        replacements |= {node.output[0]: [] for each in layers for node in each[:2]}
        writer = Writer(model, f"{source}/int8")
        _write_in_integers(writer, source, samples[source], layers)
        replacements[layers[0].product.output[0]] = writer.nodes

    nodes = [new for old in graph.node for new in replacements.get(old.output[0], [old])]
    del graph.node[:]
    graph.node.extend(nodes)
    used = {name for node in nodes for name in node.input}
    for position in reversed(range(len(graph.initializer))):
        if graph.initializer[position].name not in used:
            del graph.initializer[position]
    if all(each.domain != ONNX_RUNTIME for each in model.opset_import):
        model.opset_import.append(helper.make_opsetid(ONNX_RUNTIME, 1))


def _write_in_integers(add: "Writer", source: str, samples: Vectors, layers: list[Dense]) -> None:
    # In float64, so that the constants come out the same whichever CPU works them out.
    widths, mean = np.abs(samples).max(axis=0).astype(float), samples.mean(axis=0, dtype=float)
    usual = max(np.median(widths), TINY)
    widest = np.argsort(-widths, kind="stable")[:MOST_OUTLIERS]
    outliers = widest[widths[widest] > OUTLIER_RATIO * usual]
    is_rounded = ~np.isin(np.arange(len(widths)), outliers)
    influence = np.abs(np.hstack([each.weights for each in layers])).max(axis=1).astype(float)
    influence = np.maximum(influence, TINY)

    # In a transformer, only the product that follows the activation function narrows. Its input
    # is near zero but for rare, tall spikes, which no fixed scale suits.
    is_spiky = len(widths) > len(layers[0].bias)
    zero = ACTIVATION_ZERO if is_spiky else SIGNED_ZERO
    if is_spiky:
        steps = influence**-0.5
    else:
        # A channel that was quiet in the samples may not be in real text.
        widths = np.maximum(widths, usual) * HEADROOM
        steps = widths**SMOOTHING / influence ** (1 - SMOOTHING)
        steps *= (widths / steps)[is_rounded].max() / (LARGEST_INPUT - zero)
    scaled = add("Mul", source, is_rounded / steps)
    if is_spiky:
        token_step = add("Mul", add.peak(scaled), 1 / (LARGEST_INPUT - zero))
        scaled = add("Mul", scaled, add("Reciprocal", token_step))
    rounded = add("QuantizeLinear", scaled, 1.0, np.uint8(zero))

    for layer in layers:
        folded = layer.weights * (steps * is_rounded)[:, None]
        scales = np.maximum(np.abs(folded).max(axis=0), TINY) / LARGEST_WEIGHT
        integers = np.rint(folded / scales)
        # The bias makes up for what rounding the weights does to the mean output.
        bias = layer.bias - (mean / steps) @ (integers * scales - folded)
        inputs = rounded, integers.astype(np.int8), 1.0, scales, np.uint8(zero)
        if is_spiky:
            output = add("MatMulIntegerToFloat", *inputs, domain=ONNX_RUNTIME)
            output = add("Add", add("Mul", output, token_step), bias)
        else:
            output = add("MatMulIntegerToFloat", *inputs, "", bias, domain=ONNX_RUNTIME)
        if len(outliers):
            exact = add("MatMul", add("Gather", source, outliers, axis=-1), layer.weights[outliers])
            add("Add", output, exact)
        add.nodes[-1].output[0] = layer.addition.output[0]


class Writer:
    """Collects new nodes for a model, and stores their constants in it."""

    def __init__(self, model: ModelProto, prefix: str) -> None:
        self.nodes: list[NodeProto] = []
        self._model, self._prefix = model, prefix

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Adds a node, whose inputs are tensors' names or constants, and names its output."""
        output = f"{self._prefix}/{len(self.nodes)}"
        names = [self._named(value, f"{output}/{number}") for number, value in enumerate(inputs)]
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def peak(self, tensor: str) -> str:
        """Each token's largest value, or a tiny one if none is above zero."""
        version = max(each.version for each in self._model.opset_import if not each.domain)
        if version >= AXES_AS_INPUT:
            return self("Max", self("ReduceMax", tensor, [-1]), TINY)
        return self("Max", self("ReduceMax", tensor, axes=[-1]), TINY)

    def _named(self, value: Any, name: str) -> str:
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self._model.graph.initializer.append(numpy_helper.from_array(array, name))
        return name


def _dense_layers(graph: GraphProto) -> Iterator[Dense]:
    stored = {each.name: each for each in graph.initializer if each.data_type == each.FLOAT}
    users = defaultdict(list)
    for node in graph.node:
        for name in node.input:
            users[name].append(node)
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in stored:
            continue
        match users[node.output[0]]:
            case [user] if user.op_type == "Add" and (biases := stored.keys() & set(user.input)):
                weights, bias = (numpy_helper.to_array(stored[n]) for n in (node.input[1], *biases))
                if weights.shape[1:] == bias.shape:
                    yield Dense(node, user, weights, bias)


def sample_batches(tokenizer: Tokenizer) -> Iterator[NDArray[np.int64]]:
    """Batches of token ids, with no padding."""
    encodings = tokenizer.encode_batch([*MESSAGES, " ".join(MESSAGES)])
    by_length = defaultdict(list)
    for *ids, end in (each.ids for each in encodings):
        by_length[len(ids)].append([*ids[: LONGEST - 1], end])
    yield from (np.array(batch, dtype=np.int64) for batch in by_length.values())

    start, *_, end = encodings[0].ids
    used = 0
    for length, count in SCATTERED.items():
        # Steps of the golden ratio spread evenly, and are the same in every release of numpy.
        spread = np.arange(used, used := used + length * count) * (5**0.5 - 1) / 2 % 1
        tokens = (tokenizer.get_vocab_size() * spread).astype(np.int64).reshape(count, length)
        yield np.pad(tokens, ((0, 0), (1, 1)), constant_values=(start, end))

"""Writes a plain BERT as an ONNX graph, from its safetensors, so that it runs with no torch.

The table of token vectors stays outside the graph. In a multilingual model it is four fifths of
the weights, and every conversion of the graph would copy it.
"""

import json
import math

from onnx import ModelProto, TensorProto, helper
from safetensors import safe_open

from intentbench.core.errors import InputError
from intentbench.encoders.quantising import Writer
from intentbench.encoders.weights import TOKEN_VECTORS, WEIGHTS_FILE, reading

OPSET, IR_VERSION = 17, 8
# Added to the attention that padding would get, which leaves it none.
MASKED = -1e9


def bert_graph(model: str) -> ModelProto:
    """A graph from `tokens` and `attention_mask` to the last layer's states, and the middle's."""
    with reading(model, "config.json") as path:
        config = json.loads(path.read_bytes())
    if (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu"):
        raise InputError(f'{model}: is not a plain BERT. Set runtime = "torch" for it.')
    with reading(model, WEIGHTS_FILE) as path, safe_open(path, "np") as file:
        weights = {name: file.get_tensor(name) for name in set(file.keys()) - {TOKEN_VECTORS}}
    width, heads = config["hidden_size"], config["num_attention_heads"]
    inputs = [
        helper.make_tensor_value_info("tokens", TensorProto.FLOAT, ["texts", "length", width]),
        helper.make_tensor_value_info("attention_mask", TensorProto.INT64, ["texts", "length"]),
    ]
    graph = helper.make_model(
        helper.make_graph([], "bert", inputs, []),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
    )
    add = Writer(graph, "bert")

    def dense(states: str, name: str) -> str:
        product = add("MatMul", states, weights[f"{name}.weight"].T)
        return add("Add", product, weights[f"{name}.bias"])

    def normalised(states: str, residual: str, name: str) -> str:
        scale, bias = (weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        total = add("Add", states, residual)
        return add("LayerNormalization", total, scale, bias, epsilon=config["layer_norm_eps"])

    def by_head(states: str, name: str, order: list[int]) -> str:
        return add("Transpose", add("Reshape", dense(states, name), [0, 0, heads, -1]), perm=order)

    # Every token is of the first type, so that type's vector is added to each position's.
    places = weights["embeddings.position_embeddings.weight"]
    places = places + weights["embeddings.token_type_embeddings.weight"][0]
    length = add("Shape", "attention_mask", start=1)
    layers = [normalised("tokens", add("Slice", places, [0], length, [0]), "embeddings")]
    is_padding = add("Sub", 1.0, add("Cast", "attention_mask", to=TensorProto.FLOAT))
    mask = add("Unsqueeze", add("Mul", is_padding, MASKED), [1, 2])
    for depth in range(config["num_hidden_layers"]):
        name, states = f"encoder.layer.{depth}", layers[-1]
        queries = by_head(states, f"{name}.attention.self.query", [0, 2, 1, 3])
        keys = by_head(states, f"{name}.attention.self.key", [0, 2, 3, 1])
        values = by_head(states, f"{name}.attention.self.value", [0, 2, 1, 3])
        scores = add("Mul", add("MatMul", queries, keys), math.sqrt(heads / width))
        attended = add("MatMul", add("Softmax", add("Add", scores, mask)), values)
        attended = add("Reshape", add("Transpose", attended, perm=[0, 2, 1, 3]), [0, 0, width])
        output = f"{name}.attention.output"
        states = normalised(dense(attended, f"{output}.dense"), states, output)
        # GELU, in the form that ONNX Runtime recognises and computes in one step.
        wide = dense(states, f"{name}.intermediate.dense")
        gate = add("Add", add("Erf", add("Div", wide, math.sqrt(2))), 1.0)
        wide = add("Mul", add("Mul", wide, gate), 0.5)
        layers.append(normalised(dense(wide, f"{name}.output.dense"), states, f"{name}.output"))
    graph.graph.node.extend(add.nodes)
    for states in (layers[-1], layers[len(layers) // 2]):
        graph.graph.output.add(name=states)
    return graph

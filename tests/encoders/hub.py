"""A Hugging Face Hub on 127.0.0.1, which serves a tiny encoder under the default one's name."""

import hashlib
import string
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from intentbench.encoders.encoder import DEFAULT_ENCODER

REPOSITORY, COMMIT = DEFAULT_ENCODER.split("@")
WEIGHTS, TOKENIZER = "onnx/model.onnx", "tokenizer.json"
TOKENS = ["[UNK]", "[CLS]", "[SEP]", *string.ascii_lowercase]
TOKENS += [f"##{letter}" for letter in string.ascii_lowercase]


def tiny_tokenizer():
    vocabulary = {token: number for number, token in enumerate(TOKENS)}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    return tokenizer.to_str().encode()


def tiny_network():
    table = np.random.default_rng(0).normal(size=(len(TOKENS), 16)).astype(np.float32)
    graph = helper.make_graph(
        [
            helper.make_node("Gather", ["table", "input_ids"], ["a"], "layer.0/output/LayerNorm"),
            helper.make_node("Tanh", ["a"], ["b"], "layer.1/output/LayerNorm"),
        ],
        "tiny",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [None, None])],
        [helper.make_tensor_value_info("b", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(table, "table")],
    )
    opsets = [helper.make_opsetid("", 14)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()


class Hub(ThreadingHTTPServer):
    """As on the real Hub, the weights are in Xet storage and the small file is in git."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.downloads = Counter()
        weights, tokenizer = tiny_network(), tiny_tokenizer()
        # Xet's own hash is as long as a SHA-256, but is not one.
        xet_hash = hashlib.blake2s(weights).hexdigest()
        in_xet = {
            "X-Linked-Etag": f'"{hashlib.sha256(weights).hexdigest()}"',
            "X-Linked-Size": str(len(weights)),
            "X-Xet-Hash": xet_hash,
            "X-Xet-Refresh-Route": f"{self.url}/api/models/{REPOSITORY}/xet-read-token/{COMMIT}",
        }
        git_hash = hashlib.sha1(b"blob %d\0" % len(tokenizer) + tokenizer).hexdigest()
        files = f"/{REPOSITORY}/resolve/{COMMIT}"
        self.routes = {
            f"{files}/{TOKENIZER}": (TOKENIZER, tokenizer, {"ETag": f'"{git_hash}"'}),
            f"{files}/{WEIGHTS}": (f"{WEIGHTS} without Xet", weights, in_xet),
            f"/xet/{xet_hash}": (WEIGHTS, weights, {}),
        }
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self._begin()

    def do_GET(self):
        name, content = self._begin()
        if name:
            self.server.downloads[name] += 1
        self.wfile.write(content)

    def _begin(self):
        name, content, headers = self.server.routes.get(self.path, (None, b"", {}))
        self.send_response(200 if name else 404)
        for key, value in {"X-Repo-Commit": COMMIT, "Content-Length": len(content)}.items():
            self.send_header(key, value)
        for key, value in headers.items():
            self.send_header(key, value)
        self.end_headers()
        return name, content

    def log_message(self, *_):
        pass

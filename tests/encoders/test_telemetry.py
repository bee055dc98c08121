import os
import subprocess
import sys

from huggingface_hub.constants import HF_HUB_CACHE

EMBED = "from intentbench.encoders.encoder import load_encoder; load_encoder().embed(['hello'])"


def test_onnx_runtime_keeps_no_record_to_send_home(encoder, tmp_path):
    """With its telemetry on, it writes a device id and a queue of events under the home folder."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path), "HF_HUB_CACHE": HF_HUB_CACHE}

    subprocess.run([sys.executable, "-c", EMBED], env=inherited | home, check=True)

    assert not list(tmp_path.rglob("*onnxruntime*"))

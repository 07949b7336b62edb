import os
import subprocess
import sys


def test_onnx_runtime_is_told_to_send_no_telemetry():
    code = "import espnet_pgpt, os, sys; "
    code += "assert os.environ['ORT_DISABLE_TELEMETRY'] == '1' and 'onnxruntime' not in sys.modules"
    environment = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.run([sys.executable, "-c", code], env=environment).returncode == 0

"""A program that stands in for `vllm serve`, to test how Frugal starts and stops one. It imports nothing slow.

It writes what it was given to the file in FAKE_VLLM_RECORD. Like vLLM it has a worker, which outlasts a polite stop.
"""

import json
import os
import random
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

_WORKER = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(300)"
_METRICS = 'vllm:cache_config_info{block_size="128",mamba_block_size="7",num_gpu_blocks="80"} 1.0'


def record(**fields):
    with Path(os.environ["FAKE_VLLM_RECORD"]).open("a") as file:
        print(json.dumps(fields), file=file)


def die():
    print("(Worker pid=7) ERROR 01-01 00:00:00 [core.py:1] torch.OutOfMemoryError: CUDA out of memory.")
    print(*(f"  File {number}" for number in range(40)), "RuntimeError: See root cause above.", sep="\n", flush=True)
    os._exit(3)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def reply(self, text):
        allowed = self.headers["Authorization"] == f"Bearer {os.environ['VLLM_API_KEY']}"
        self.send_response(200 if allowed else 401)
        self.end_headers()
        self.wfile.write(text.encode())

    def do_GET(self):
        self.reply(_METRICS if self.path == "/metrics" else '{"data": []}')

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        record(prompt=body["prompt"])
        if "Die" in body["prompt"]:
            die()
        if "Hang" in body["prompt"]:
            time.sleep(300)
        text = f" I add them up. The answer is {random.Random(body.get('seed')).randrange(2)}."
        self.reply(json.dumps({"choices": [{"text": text, "finish_reason": "stop"}]}))


if __name__ == "__main__":
    worker = subprocess.Popen([sys.executable, "-I", "-c", _WORKER])
    names = ("VLLM_NO_USAGE_STATS", "CUDA_VISIBLE_DEVICES")
    record(arguments=sys.argv[1:], pids=[os.getpid(), worker.pid], environment=[*map(os.environ.get, names)])
    print("(APIServer pid=1) INFO 01-01 00:00:00 [loader.py:1] Loading weights", flush=True)
    if "--too-large" in sys.argv:
        die()
    if "--slow" in sys.argv:
        time.sleep(300)
    address = (sys.argv[sys.argv.index("--host") + 1], int(sys.argv[sys.argv.index("--port") + 1]))
    ThreadingHTTPServer(address, Handler).serve_forever()

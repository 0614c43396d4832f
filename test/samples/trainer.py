"""The trainer as a user meets it: files as people save them, mistakes, and a download that may fail."""

import http.server
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import unittest
from pathlib import Path

TRAINER = sys.argv.pop(1)
TEXT = "The naïve gradient flows\tback through 二 layers.\n\n" * 8


class Trainer(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="é text "))
        self.addCleanup(shutil.rmtree, self.folder)
        self.text, self.out = self.folder / "text.txt", self.folder / "out"
        self.text.write_bytes(TEXT.encode())
        self.environment = {**os.environ, "XDG_CACHE_HOME": str(self.folder / "cache"), "HF_HUB_OFFLINE": "1"}

    def train(self, *options, status=0, cause=""):
        command = [
            TRAINER,
            self.text,
            "--out",
            self.out,
            "--device=cpu",
            "--steps=2",
            "--length=16",
            *options,
        ]
        process = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        self.assertEqual(process.returncode, status, process.stderr)
        self.assertIn(cause, process.stderr)

    def saved(self):
        return {path.name: hash(path.read_bytes()) for path in self.out.iterdir()}

    def test_line_endings_and_a_byte_order_mark_change_nothing(self):
        self.train("--random")
        clean = self.saved()
        for text in ["\ufeff" + TEXT.replace("\n", "\r\n"), TEXT.replace("\n", "\r")]:
            self.text.write_bytes(text.encode())
            self.train("--random")
            self.assertEqual(self.saved(), clean)
        self.train("--random", "--dtype", "bfloat16")
        self.assertNotEqual(self.saved(), clean)

    def test_bad_text_is_refused(self):
        for data, cause in [
            (b"fine\r\nna\xefve" + TEXT.encode(), "line 2 is not valid UTF-8 at the byte 0xEF"),
            (TEXT.encode() + b"\xed\xa0\x80", "line 17 is not valid UTF-8"),
            (TEXT.encode() + b"\xe4\xba", "line 17 is not valid UTF-8"),
            (TEXT.encode("utf-16"), "UTF-16"),
            ("plain text".encode("utf-16-le"), "UTF-16"),
            (b"", "has 0 tokens"),
            (b"sixteen bytes...", "has 16 tokens, but --length 16 needs at least 17"),
        ]:
            self.text.write_bytes(data)
            self.train("--random", status=1, cause=cause)
        os.truncate(self.text, 2**31 + 1)
        self.train("--random", status=1, cause="larger than 2 GiB")
        self.text.unlink()
        self.train("--random", status=1, cause="No such file")

    def test_wrong_usage_is_refused(self):
        self.train("--steps", "1e3", status=2, cause="not '1e3'")
        self.train("--learning-rate", "nan", status=2, cause="not 'nan'")
        self.train("--device", "tpu", status=2, cause="cpu or cuda")
        self.train("--batch", status=2, cause="--batch needs a value")
        self.train("--epochs", "2", status=2, cause="unknown option '--epochs'")
        self.train("--random", "--length", "257", status=2, cause="at most 256")

    def test_a_folder_with_other_files_is_left_alone(self):
        self.out.mkdir()
        (self.out / "tokenizer.json").write_text("{}")
        self.train("--random", status=1, cause="it holds 'tokenizer.json'")
        self.assertEqual(list(self.saved()), ["tokenizer.json"])

    def test_a_model_that_is_not_ours_is_refused(self):
        self.train("--random")
        before = self.saved()
        model = Path(shutil.copytree(self.out, self.folder / "model"))
        config = json.loads((model / "config.json").read_text())
        for change, cause in [
            ({"activation_function": "relu"}, 'activation_function is "relu"'),
            ({"n_layer": 3}, "no tensor for the field 'h.2."),
            ({"n_layer": 1}, "no field 'h.1."),
            ({"n_embd": 64}, "cannot take float32[384]"),
            ({"n_head": 0}, "n_head must be"),
            ({"vocab_size": 100}, "but vocab_size is 100"),
            ({"note": json.loads("[" * 40 + "]" * 40)}, "nested"),
        ]:
            (model / "config.json").write_text(json.dumps(config | change))
            self.train("--model", model, status=1, cause=cause)
        self.assertEqual(self.saved(), before)

    def test_a_download_is_whole_or_absent(self):
        self.train(status=3, cause="HF_HUB_OFFLINE")
        self.train("--random")
        files = {path.name: path.read_bytes() for path in self.out.iterdir()}
        cut_short = ["model.safetensors"]

        class Hub(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                name = self.path.removeprefix("/openai-community/gpt2/resolve/main/")
                self.send_response(200)
                self.send_header("Content-Length", str(len(files[name])))
                self.end_headers()
                self.wfile.write(files[name][:1000] if name in cut_short else files[name])

        with http.server.HTTPServer(("127.0.0.1", 0), Hub) as hub:
            threading.Thread(target=hub.serve_forever, daemon=True).start()
            endpoint = f"http://127.0.0.1:{hub.server_port}"
            self.environment |= {"HF_HUB_OFFLINE": "0", "HF_ENDPOINT": endpoint, "no_proxy": "127.0.0.1"}
            self.train(status=3, cause="cannot download")
            self.assertEqual(list(self.folder.glob("cache/**/model.*")), [])
            cut_short.clear()
            self.train()
            hub.shutdown()
        self.environment["HF_HUB_OFFLINE"] = "1"
        self.train()


unittest.main()

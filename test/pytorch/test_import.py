"""Exports models, imports them, and compares the generated gradients with PyTorch's at other sizes.

With --published it takes five published models in place of the small ones.
"""

import json
import random
import sys
import tempfile
import unittest
from pathlib import Path

import needs  # noqa: F401
import torch
import transformers
import zoo
from adtool import record
from drawn_calls import Drawn
from drawn_writes import Programs, drawn_program
from harness import adtool, require
from torch.export import Dim

IS_PUBLISHED = "--published" in sys.argv
TEXT = {
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "vocab_size": 50,
    "intermediate_size": 24,
}
MODELS = {
    "gpt2": ("CausalLM", "openai-community/gpt2", TEXT | {"bos_token_id": 0, "eos_token_id": 0}),
    "llama": ("CausalLM", "HuggingFaceTB/SmolLM2-135M-Instruct", TEXT | {"num_key_value_heads": 2}),
    "bert": ("MaskedLM", "google-bert/bert-base-uncased", TEXT),
    "vit": ("ImageClassification", "google/vit-base-patch16-224", TEXT | {"image_size": 32}),
    "resnet": (
        "ImageClassification",
        "microsoft/resnet-18",
        {"embedding_size": 4, "hidden_sizes": [4, 8], "depths": [2, 2], "layer_type": "basic"},
    ),
}


def library_model(kind):
    task, published, small = MODELS[kind]
    auto = getattr(transformers, f"AutoModelFor{task}")
    if IS_PUBLISHED:
        model = auto.from_pretrained(published, dtype=torch.float32)
    else:
        model = auto.from_config(transformers.AutoConfig.for_model(kind, **small))
    model.config.use_cache = False
    return model.train(kind == "resnet")


def library_inputs(kind, batch, length):
    if MODELS[kind][0] == "ImageClassification":
        side = 224 if IS_PUBLISHED else 32
        return {"pixel_values": torch.randn(batch, 3, side, side), "labels": torch.randint(2, (batch,))}
    ids = torch.randint(50, (batch, length))
    mask = {"attention_mask": (torch.arange(length) < length - torch.arange(batch)[:, None]).long()}
    return {"input_ids": ids, "labels": ids.flip(1)} | (mask if kind == "bert" else {})


def zoo_inputs(batch, length):
    return {"x": torch.randn(batch, length, 8, requires_grad=True), "ids": torch.randint(8, (batch, length))}


class Import(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())) / "größer als"
        self.folder.mkdir()
        self.model = self.folder / "model.h"

    def imported(self, module, inputs, decomposes=False, dynamic=2):
        shapes = {
            name: dict.fromkeys(range(min(1 if x.dim() in (1, 4) else 2, dynamic)), Dim.DYNAMIC)
            for name, x in inputs.items()
        }
        program = torch.export.export(module, (), inputs, dynamic_shapes=shapes)
        torch.export.save(program.run_decompositions() if decomposes else program, self.folder / "model.pt2")
        require(adtool("import", self.folder / "model.pt2", "-o", self.folder, "--force"))
        return self.model.read_text()

    def verified(self, module, inputs, *options):
        record(self.folder / "record", module, **inputs)
        done = adtool("verify", self.model, "--against", self.folder / "record", "--json", *options)
        self.assertTrue(done.stdout, done.stderr)
        return json.loads(done.stdout)

    def assert_matches(self, module, inputs, *options):
        report = self.verified(module, inputs, *options)
        self.assertEqual(report["verdict"], "numeric", json.dumps(report, indent=1)[:6000])
        return report

    def test_each_operator(self):
        self.imported(zoo.Functions(), zoo_inputs(3, 5))
        self.assert_matches(zoo.Functions(), zoo_inputs(4, 7))

    def test_layers(self):
        module = zoo.Layers()
        text = self.imported(module, zoo_inputs(3, 6))
        self.assertEqual(text.count("for ("), 1)
        report = self.assert_matches(module, zoo_inputs(4, 9))
        self.assertIn("w.images.1.running_var", json.dumps(report))
        self.imported(module, zoo_inputs(3, 6), decomposes=True)
        self.assert_matches(module, zoo_inputs(4, 9))

    def test_a_name_stays_text(self):
        module, inputs = torch.nn.Sequential(), {"input": torch.randn(2, 5, 8)}
        module.add_module('a "b"; \\c', torch.nn.Linear(8, 2))
        self.imported(module, inputs)
        self.assert_matches(module, inputs)

    def test_recurrent_layers(self):
        module = zoo.Recurrent()
        self.imported(module, {"x": zoo_inputs(3, 5)["x"]}, dynamic=0)
        self.assert_matches(module, {"x": zoo_inputs(3, 5)["x"]})

    def test_drawn_calls(self):
        module, inputs = Drawn(seed=0, count=40), {"scale": torch.randn(())}
        self.imported(module, inputs, dynamic=0)
        self.assert_matches(module, inputs)

    def test_a_scale_factor_with_two_meanings(self):
        module, inputs = (
            torch.nn.Upsample(scale_factor=2.05),
            {"input": torch.randn(2, 1, 5, 5).requires_grad_()},
        )
        self.imported(module, inputs)
        self.assertIn("give a size", json.dumps(self.verified(module, inputs)))

    def test_writes_and_views_are_right_or_refused(self):
        draw, inputs, taken = random.Random(0), {"scale": torch.ones(())}, []
        for _ in range(60):
            program = drawn_program(draw)
            torch.export.save(torch.export.export(Programs([program]), (), inputs), self.folder / "one.pt2")
            done = adtool("import", self.folder / "one.pt2", "-o", self.folder, "--force")
            if done.returncode == 0:
                taken.append(program)
            else:
                self.assertRegex(done.stderr, "under no_grad|read after a write")
        self.assertGreater(len(taken), 30)
        module = Programs(taken)
        self.imported(module, inputs, dynamic=0)
        self.assert_matches(module, inputs)

    def test_sizes_that_would_take_another_branch(self):
        module = zoo.Branches()
        sizes = dict.fromkeys((0, 1), Dim.AUTO)
        for options in ({}, {"strict": True}, {"prefer_deferred_runtime_asserts_over_guards": True}):
            program = torch.export.export(
                module, (torch.randn(3, 4, requires_grad=True),), dynamic_shapes=(sizes,), **options
            )
            torch.export.save(program, self.folder / "model.pt2")
            self.assertEqual(
                adtool("import", self.folder / "model.pt2", "-o", self.folder, "--force").stderr, ""
            )
            self.assert_matches(module, {"x": torch.randn(5, 8, requires_grad=True)})
            for shape in ((3, 5), (6, 4)):
                report = self.verified(module, {"x": torch.randn(shape, requires_grad=True)})
                self.assertIn("not exported for", json.dumps(report))

    def test_a_wrong_gradient_and_a_wrong_shape_show(self):
        module = torch.nn.Sequential(torch.nn.Linear(8, 3), torch.nn.Tanh())
        self.imported(module, {"input": torch.randn(2, 5, 8)})
        self.assertIn("not exported for", json.dumps(self.verified(module, {"input": torch.randn(5, 8)})))
        self.model.write_text(self.model.read_text().replace("w.layer_0.bias", "detach(w.layer_0.bias)"))
        report = self.verified(module, {"input": torch.randn(4, 3, 8)})
        self.assertEqual(report["verdict"], "different")

    def test_dropout_takes_a_seed(self):
        module = torch.nn.Sequential(
            *(torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Dropout()) for _ in range(3))
        )
        self.assertRegex(
            self.imported(module, {"input": torch.randn(2, 5, 8)}), r"dropout\(\w+, 0.5, seed\+\+\)"
        )
        require(adtool("generate", self.model, "-o", self.folder))
        with self.assertRaisesRegex(ValueError, "turn dropout"):
            record(self.folder / "record", module, torch.randn(2, 8))

    def test_library_models(self):
        for kind in MODELS:
            with self.subTest(kind):
                module = library_model(kind)
                text = self.imported(module, library_inputs(kind, 2, 12))
                self.assertIn("for (", text)
                if kind in ("gpt2", "llama"):
                    self.assertIn(".is_causal = true", text)
                    self.assertIn("gelu(" if kind == "gpt2" else "rms_norm(", text)
                    require(adtool("generate", self.model, "--optimize", "-o", self.folder / "out"))
                    self.assertIn("linear_cross_entropy(", (self.folder / "out/model.ad.cpp").read_text())
                    self.assertLess(text.count("\n"), 200)
                report = self.assert_matches(
                    module, library_inputs(kind, 3, 17), *["--optimize"] * (kind == "gpt2")
                )
                gradients = report["checks"][0]["gradients"]
                rough = [each["name"] for each in gradients if "own rounding" in json.dumps(each)]
                print(f"{kind}: {len(gradients)} gradients; beyond 1e-4: {rough}", flush=True)
                if kind == "resnet":  # in float32 a few of its ReLUs may round either way
                    inputs = library_inputs(kind, 3, 17)
                    self.assert_matches(
                        module.double(), inputs | {"pixel_values": inputs["pixel_values"].double()}
                    )


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + ["Import.test_library_models"] if IS_PUBLISHED else None)

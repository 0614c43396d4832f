"""What `adtool import` cannot take gets a clear error, and leaves nothing behind."""

import functools
import json
import random
import tempfile
import unittest
import zipfile
from pathlib import Path

import needs  # noqa: F401
import torch
import zoo
from harness import adtool, require


class Spectrum(torch.nn.Module):
    def forward(self, x):
        return torch.fft.rfft(x).abs() + x.sort().values.sum()


class StaleView(torch.nn.Module):
    def forward(self, x):
        y = x * 2
        rows = y.t()
        y.add_(1)
        return rows * 3


class Reversal(torch.nn.Module):
    class Function(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x.view_as(x)

        @staticmethod
        def backward(ctx, seed):
            return -seed

    def forward(self, x):
        return self.Function.apply(x) * 2


def places_in(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], (dict, list)) and key != "metadata":
            yield from places_in(tree[key])


class BadArchives(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.good, cls.bad, cls.out = (cls.folder / name for name in ("good.pt2", "bad.pt2", "out"))
        torch.export.save(
            torch.export.export(zoo.Layers(), (torch.randn(3, 6, 8), torch.ones(3, 6).long())), cls.good
        )

    def assert_refused(self, *phrases):
        done = adtool("import", self.bad, "-o", self.out)
        self.assertEqual(done.returncode, 1, done.stderr)
        for phrase in phrases:
            self.assertIn(phrase, done.stderr)
        self.assertFalse(self.out.exists())

    def export(self, function, *operands, decomposes=False):
        module = torch.nn.Module()
        module.forward = function
        program = torch.export.export(module, operands or (torch.randn(2, 4, requires_grad=True),))
        torch.export.save(program.run_decompositions() if decomposes else program, self.bad)

    def assert_warns(self, phrase):
        self.assertIn(phrase, adtool("import", self.bad, "-o", self.folder / "kept", "--force").stderr)

    def change(self, ending, edit):
        with zipfile.ZipFile(self.good) as good, zipfile.ZipFile(self.bad, "w") as bad:
            for name in good.namelist():
                bad.writestr(name, edit(good.read(name)) if name.endswith(ending) else good.read(name))

    def test_all_unsupported_operators_come_at_once(self):
        module = torch.nn.Sequential(
            torch.nn.Softshrink(),
            Spectrum(),
            torch.nn.ReflectionPad1d((1, -1)),
            torch.nn.LSTM(3, 2, proj_size=1),
        )
        torch.export.save(torch.export.export(module, (torch.randn(2, 4),)), self.bad)
        self.assert_refused(
            "aten.softshrink.default, in 0 (Softshrink)",
            "aten.sort.default, in 1 (Spectrum)",
            "aten.fft_rfft",
            "other than 'constant', in 2",
            "with projections or packed sequences, in 3 (LSTM)",
        )

    def test_an_einsum_that_is_no_product(self):
        for equation, other in (("ii,ij->j", (2, 2)), ("ij,ij->", (2, 1))):
            self.export(functools.partial(torch.einsum, equation), torch.randn(2, 2), torch.randn(other))
            self.assert_refused("aten.einsum.default on integers, with a letter twice")

    def test_a_view_of_what_has_changed(self):
        torch.export.save(torch.export.export(StaleView(), (torch.randn(2, 4),)), self.bad)
        self.assert_refused("read after a write", "run_decompositions")

    def test_a_region_whose_setting_is_lost(self):
        self.export(lambda x: zoo.without_gradient(x, None), decomposes=True)
        self.assert_refused("torch.no_grad() after run_decompositions()")

    def test_what_decomposing_loses(self):
        self.export(lambda x: x.sin().relu_().detach() * x, decomposes=True)
        self.assert_refused("may have been a detach")
        self.export(lambda x: x.sin().detach_() * x, decomposes=True)
        self.assert_warns("without a trace")

    def test_a_write_that_autograd_does_not_see(self):
        def straight_through(x):
            y = x.sin()
            with torch.no_grad():
                y[0].clamp_(0, 1)
            return y

        self.export(straight_through)
        self.assert_refused("aten.clamp_.default under no_grad")

    def test_a_guard_that_is_not_understood(self):
        self.change(
            "models/model.json", lambda text: json.dumps(json.loads(text) | {"guards_code": ["odd(3)"]})
        )
        self.assert_warns("will not test: odd(3)")

    def test_a_backward_that_is_not_exported(self):
        torch.export.save(torch.export.export(Reversal(), (torch.randn(2, requires_grad=True),)), self.bad)
        self.assert_refused("torch.autograd.Function")

    def test_damage(self):
        whole = self.good.read_bytes()
        for data in (b"", b"text", whole[: len(whole) // 2]):
            self.bad.write_bytes(data)
            self.assert_refused("no zip archive")
        with zipfile.ZipFile(self.good) as archive:
            weight = archive.read("good/data/weights/weight_0")
        self.bad.write_bytes(whole.replace(weight, weight[::-1]))
        self.assert_refused("damaged", "CRC")
        self.change("weight_0", lambda data: data[:-4])
        self.assert_refused("does not fit its data")
        self.change("model.json", lambda data: b"[" * 100000)
        self.assert_refused("nests more than 200 deep")

    def test_other_versions_and_pickles(self):
        self.change("model.json", lambda data: data.replace(b'"major": 8', b'"major": 9'))
        self.assert_refused("its schema has version 9.", "adtool knows version 8")
        self.change(
            "weights_config.json", lambda data: data.replace(b'"use_pickle": false', b'"use_pickle": true')
        )
        self.assert_refused("never unpickles")
        torch.save(torch.ones(1), self.bad)
        self.assert_refused("never unpickles")

    def test_edits_are_kept(self):
        folder = self.folder / "edited"
        for _ in range(2):
            require(adtool("import", self.good, "-o", folder))
        (folder / "model.h").write_text("mine")
        self.assertIn("--force", adtool("import", self.good, "-o", folder).stderr)
        self.assertEqual((folder / "model.h").read_text(), "mine")
        self.assertEqual(sorted(file.name for file in folder.iterdir()), ["model.h", "model.safetensors"])

    def test_random_changes_of_the_graph_crash_nothing(self):
        draw = random.Random(0)

        def edit(data):
            tree = json.loads(data)
            places = list(places_in(tree))
            for holder, key in draw.sample(places, 3):
                if isinstance(holder[key], list):
                    holder[key] = draw.choice([holder[key][1:], holder[key] * 2, []])
                elif isinstance(holder[key], int):
                    holder[key] = draw.choice([-1, 0, 1, 7, 2**62])
                elif draw.random() < 0.3:
                    other, other_key = draw.choice([(at, name) for at, name in places if name == key])
                    holder[key] = json.loads(json.dumps(other[other_key]))
            return json.dumps(tree)

        for trial in range(60):
            self.change(draw.choice(["model.json", "model.json", "weights_config.json"]), edit)
            done = adtool("import", self.bad, "-o", self.folder / "fuzzed", "--force", timeout=60)
            self.assertIn(done.returncode, (0, 1), f"{trial}: {done.stderr}")


if __name__ == "__main__":
    unittest.main()

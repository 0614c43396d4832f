"""Libraries of `adtool bind` as PyTorch's operators. ADTOOL_LIBRARIES names a folder to keep them in."""

import os
import shutil
import sys
import tempfile
import unittest
from pathlib import Path

import needs  # noqa: F401
import torch
import torch.nn.functional as F
from adtool import Error, load, record
from harness import ROOT, adtool, require

SAMPLES = ROOT / "samples/pytorch"
TEMPORARY = tempfile.TemporaryDirectory()
FOLDER = Path(os.environ.get("ADTOOL_LIBRARIES", TEMPORARY.name))
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
BACKEND = "inductor" if DEVICE == "cuda" else "aot_eager"


def library(model):
    file = FOLDER / f"{model.stem}.so"
    if not file.exists():
        require(adtool("bind", model, "-o", file))
    return file


def drawn(*shape, device="cpu"):
    return (torch.rand(shape, dtype=torch.float64, device=device) + 0.5).requires_grad_()


class Operators(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)

    def check(self, operator, *arguments):
        self.assertTrue(torch.autograd.gradcheck(operator, arguments, nondet_tol=1e-12))
        torch.library.opcheck(operator.op, operator.arguments(*arguments))

    def assert_compiles(self, function, *leaves):
        expected = function()
        actual = torch.compile(function, fullgraph=True, backend=BACKEND)()
        torch.testing.assert_close(
            (actual, torch.autograd.grad(actual, leaves)), (expected, torch.autograd.grad(expected, leaves))
        )

    def test_a_simulation(self):
        swing = load(library(SAMPLES / "springs.h")).swing
        start, stiffness = drawn(8), drawn(4)
        self.check(swing, drawn(4), stiffness, drawn(), 7)
        self.assert_compiles(
            lambda: swing(start[::2], stiffness * 2, 0.1, steps=5)[1].sin().sum(), start, stiffness
        )
        with self.assertRaisesRegex(Error, "swing: each mass needs one spring"):
            swing(start, stiffness, 0.1, 5)
        with self.assertRaisesRegex(Error, "'position' must be float64 on cpu"):
            swing(start.float(), stiffness, 0.1, 5)
        sys.path.append(str(SAMPLES))
        from fit import fit

        self.assertLess(fit(str(library(SAMPLES / "springs.h"))), 1e-3)

    def test_a_record_of_plain_code(self):
        def swing(position, stiffness, damping, steps):
            speed = torch.zeros_like(position)
            for _ in range(steps):
                stretch = position.diff(prepend=position.new_zeros(1))
                force = stiffness * (stretch + stretch**3)
                speed = speed - 0.05 * (force + damping * speed - F.pad(force[1:], (0, 1)))
                position = position + 0.05 * speed
            return speed.square().sum() / 2, position

        record(FOLDER / "swing.safetensors", swing, drawn(5), drawn(5), drawn(), 9)
        if "ADTOOL_LIBRARIES" not in os.environ:
            report = require(
                adtool("verify", SAMPLES / "springs.h", "--against", FOLDER / "swing.safetensors")
            )
            self.assertRegex(report, r"d_damping +float64 +numeric")

    def test_a_tensor_model(self):
        operators = load(library(Path(__file__).resolve().parent / "stack.h"))
        layers = torch.nn.ModuleList(torch.nn.Linear(4, 4) for _ in range(2)).to(DEVICE, torch.float64)
        w = {"layers": layers, "gain": drawn(), "repeats": 2}
        x = drawn(3, 4, device=DEVICE)

        def twin():
            y = x
            for layer in [*layers, *layers]:
                y = layer(y).tanh()
            return y * w["gain"]

        leaves = [x, w["gain"], *layers.parameters()]
        ours, same = operators.stack(w, x)
        self.assertNotEqual(same.data_ptr(), x.data_ptr())
        torch.testing.assert_close((ours, same), (twin(), x))
        for _ in range(2):
            torch.testing.assert_close(
                torch.autograd.grad(ours.sum(), leaves, retain_graph=True),
                torch.autograd.grad(twin().sum(), leaves),
            )
        torch.library.opcheck(operators.stack.op, operators.stack.arguments(w, x))
        self.assert_compiles(lambda: operators.stack(w, x * 2)[0].square().sum(), *leaves)

        # The argument's own memory is read, and the forward pass is not run again.
        before = operators.calls(x)[1]
        address = operators.calls(x)[0]
        self.assertEqual(address.item(), x.data_ptr())
        operators.calls(x)[2].sum().backward()
        self.assertEqual(operators.calls(x)[1], before + 3)

        ours.add_(1)
        with self.assertRaisesRegex(RuntimeError, "modified by an inplace operation"):
            ours.sum().backward()
        with self.assertRaisesRegex(Error, "no field for 'w.gian'"):
            operators.stack(w | {"gian": 1.0}, x)
        with self.assertRaisesRegex(Error, "no field for 'w.a;b=%41'"):
            operators.stack(w | {"a;b=%41": 1.0}, x)
        with self.assertRaisesRegex(Error, "linear: x of shape"):
            operators.stack(w, x.t())

    @unittest.skipUnless(shutil.which("nvcc"), "there is no CUDA Toolkit")
    def test_a_kernel(self):
        snake = load(library(SAMPLES / "snake.cu")).snake
        with self.assertRaisesRegex(Error, "'x' must be float64 on cuda"):
            snake(drawn(5, 3), drawn(3), (5, 3), 15, 3)
        if DEVICE != "cuda":
            self.skipTest("there is no GPU")
        x, frequency = drawn(50, 3, device="cuda"), drawn(3, device="cuda")
        self.check(snake, x, frequency, drawn(50, 3, device="cuda"), 150, 3)
        self.assert_compiles(lambda: snake(x * 2, frequency, (50, 3), 150, 3).sum(), x, frequency)
        wanted = x.detach() + (1.7 * x.detach()).sin() ** 2 / 1.7
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(10**8)
            late = snake(x.detach() + 0, torch.full_like(frequency, 1.7), (50, 3), 150, 3) * 1
        torch.cuda.synchronize()
        torch.testing.assert_close(late, wanted)
        frequency = torch.full_like(frequency, 2.2, requires_grad=True)  # the loss has other minima far away
        optimizer = torch.optim.Adam([frequency], lr=0.05)
        for _ in range(300):
            optimizer.zero_grad()
            F.mse_loss(snake(x, frequency, (50, 3), 150, 3), wanted).backward()
            optimizer.step()
        torch.testing.assert_close(frequency, torch.full_like(frequency, 1.7), atol=0.01, rtol=0)


if __name__ == "__main__":
    unittest.main()

"""Tokens, loss and gradients agree with transformers, and transformers loads the trainer's checkpoint.

`small` makes its own model and tokenizer. `published` lets the trainer download openai-community/gpt2.
"""

import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

try:
    import torch
    from safetensors.torch import load_file
    from tokenizers import ByteLevelBPETokenizer
    from transformers import AutoModelForCausalLM, AutoTokenizer, GPT2Config, GPT2LMHeadModel
except ImportError:
    sys.exit(77)

probe, trainer, prose, which = sys.argv[1:]
LENGTH = 65
TOLERANCES = {"float32": 1e-4, "float64": 1e-10}
PIECES = [
    *[
        " ",
        "  ",
        "\n",
        "\n\n",
        "\t",
        "\v",
        "\f",
        "\x1c",
        "\x85",
        "\xa0",
        "\xad",
        "\u180e",
        "\u200b",
        "\u2028",
    ],
    *["\u3000", "\ufeff", "'s", "'S", "'ll", "'re", "'ve", "'m", "'d", "'t", "'", "’s", "the", " License"],
    *[
        "aaaa",
        "a",
        "ß",
        "É",
        "e\u0301",
        "中文",
        "한국어",
        "עברית",
        "हिन्दी",
        "😀",
        "👩\u200d🔬",
        "42",
        "٣",
        "½",
        "Ⅷ",
    ],
    *["...", "--", "#", "_", "\\", '"', "\x7f", "\U0010ffff", "<|endoftext|>", "<|endoftext", "|>"],
]


def awkward_text():
    rng = random.Random(0)
    # Characters from blocks that no recent version of Unicode has changed.
    blocks = [(0x20, 0x530), (0x2000, 0x2060), (0x3041, 0x3097), (0x4E00, 0x9FA0), (0x1F600, 0x1F650)]
    pieces = [rng.choice(PIECES) if i % 3 else chr(rng.randrange(*rng.choice(blocks))) for i in range(60_000)]
    return "Start" + "".join(pieces) + "e" * 200_000 + " " * 200_000 + "end  \n "


def make_small_model(folder):
    folder.mkdir()
    tokenizer = ByteLevelBPETokenizer()
    texts = [Path(prose).read_text(), awkward_text()[:50_000]]
    tokenizer.train_from_iterator(
        texts, vocab_size=1500, special_tokens=["<|endoftext|>"], show_progress=False
    )
    tokenizer.save_model(str(folder))
    tokenizer.save(str(folder / "tokenizer.json"))
    torch.manual_seed(0)
    sizes = {"vocab_size": 1500, "n_positions": 80, "n_embd": 48, "n_head": 3, "n_layer": 2}
    model = GPT2LMHeadModel(GPT2Config(**sizes, bos_token_id=0, eos_token_id=0))
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(folder)


def run_probe(folder, text, *length):
    subprocess.run([probe, folder, text, scratch / "probe", *length], check=True)
    return load_file(scratch / "probe")


def check_tokens(folder, tokenizer):
    for text in [Path(prose).read_text(), awkward_text()]:
        (scratch / "text").write_bytes(text.encode())
        ours = run_probe(folder, scratch / "text")["tokens"].tolist()
        assert ours == tokenizer(text, verbose=False)["input_ids"]
        print(f"{len(ours)} tokens agree")


def reference_gradients(folder, dtype, rows):
    model, report = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype, output_loading_info=True)
    assert not report["missing_keys"] and not report["mismatched_keys"], report
    assert model.lm_head.weight is model.transformer.wte.weight
    # The model's own loss would round the logits to float32.
    logits = model.eval()(rows[:, :-1]).logits
    loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1), rows[:, 1:].flatten())
    loss.backward()
    return {"loss": loss.detach()} | {name: parameter.grad for name, parameter in model.named_parameters()}


def worst_error(label, actual, expected):
    """As a share of the largest entry of its gradient."""
    assert {name: t.shape for name, t in actual.items()} == {name: t.shape for name, t in expected.items()}
    errors = torch.stack([(actual[name] - t).abs().max() / t.abs().max() for name, t in expected.items()])
    print(f"{label}: loss {errors[0]:.1e}, worst of {len(errors) - 1} gradients {errors[1:].max():.1e}")
    return errors.max()


def check_gradients(folder, dtypes):
    """Returns the loss.

    The reference runs in float64. In float32 it cannot serve: on the published weights, the rounding in its
    softmax over 50,257 tokens moves its own gradients by far more than our tolerance.
    """
    # Each space of an indentation is a token, and the first rows would hold little else.
    (scratch / "text").write_text(" ".join(Path(prose).read_text().split()))
    rows = run_probe(folder, scratch / "text")["tokens"][: 2 * LENGTH].view(2, LENGTH).clone()
    expected = reference_gradients(folder, torch.float64, rows)
    worst_error("transformers in float32", reference_gradients(folder, torch.float32, rows), expected)
    for dtype in dtypes:
        ours = run_probe(folder, scratch / "text", str(LENGTH), dtype)
        del ours["tokens"]
        assert worst_error(f"ours in {dtype}", ours, expected) <= TOLERANCES[dtype]
    return expected["loss"]


def train(out, *options):
    output = subprocess.check_output([trainer, prose, "--out", out, "--device", "cpu", *options], text=True)
    print(output)
    before, after = map(float, re.search(r"([\d.]+) before, ([\d.]+) after", output).groups())
    assert after < before
    return re.search(r"^model: (.*)$", output, re.MULTILINE)[1]


with tempfile.TemporaryDirectory() as name:
    scratch = Path(name)
    tuned = scratch / "tuned"
    if which == "published":
        start = train(tuned, "--steps", "5")
    else:
        make_small_model(scratch / "start")
        start = train(tuned, "--model", scratch / "start", "--steps", "20", "--learning-rate", "3e-3")

    tokenizer = AutoTokenizer.from_pretrained(start)
    check_tokens(start, tokenizer)
    check_tokens(tuned, tokenizer)
    check_tokens(tuned, AutoTokenizer.from_pretrained(tuned))
    assert check_gradients(start, ["float32", "float64"]) > check_gradients(tuned, ["float64"])

    if which == "small":
        train(scratch / "random", "--random", "--steps", "10")
        check_tokens(scratch / "random", AutoTokenizer.from_pretrained(scratch / "random"))
        check_gradients(scratch / "random", ["float32"])

"""Compares the output for each model in golden/ with the files beside it, and verifies those files.

`test_golden.py --refresh` rewrites them.
"""

import shutil
import sys
import tempfile
import unittest
from pathlib import Path

from harness import HERE, ROOT, adtool, require

MODELS = [model for model in sorted((HERE / "golden").glob("*.h")) if ".ad." not in model.name]


def generated(model):
    """The text of each file, by its name. adtool would not overwrite those beside the model."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(ROOT / ".clang-format", folder)
        options = ["--optimize"] * (model.stem == "optimized")
        require(adtool("generate", shutil.copy(model, folder), "-o", folder, *options))
        names = (f"{model.stem}.ad.h", f"{model.stem}.ad.cpp")
        return {name: (Path(folder) / name).read_text() for name in names}


class Golden(unittest.TestCase):
    maxDiff = None

    def test_output_is_unchanged(self):
        for model in MODELS:
            with self.subTest(model.name):
                for name, text in generated(model).items():
                    self.assertEqual((model.parent / name).read_text(), text)

    def test_output_is_right(self):
        for model in MODELS:
            with self.subTest(model.name):
                require(adtool("verify", model, "--impl", model.with_suffix(".ad.cpp")))


if __name__ == "__main__":
    if sys.argv[1:] == ["--refresh"]:
        for each in MODELS:
            for file, output in generated(each).items():
                (each.parent / file).write_text(output)
    else:
        unittest.main()

"""Builds a user's project against adtool, in folders whose names have spaces and non-ASCII letters."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parent.parent
BUILD = Path(os.environ["ADTOOL_BUILD"])
ADTOOL = Path(os.environ["ADTOOL"])
CMAKE = Path(os.environ["CMAKE"])
HAS_CUDA = os.environ["ADTOOL_CUDA"] == "1"
COMPILERS = {"GCC": "g++", "Clang": os.environ["CLANG"]}
GENERATORS = {"Ninja": "Ninja", "Multi": "Ninja Multi-Config", "Make": "Unix Makefiles"}

# What make_packages.py leaves.
PACKAGES = BUILD / "test/package/paquets à essayer"
DEB = PACKAGES / "deb/usr"
MOVED = PACKAGES / "déplacé ici"
RUNTIME = PACKAGES / "runtime/usr"
REPOSITORY = PACKAGES / "dépôt git"

# What the two programs print. In a release build, STIFFNESS is 5 in place of 2.
ENERGY = "18 12\n"
SQUARE = "262144 128\n"
TENSOR_TARGETS = """
adtool_add_library(square MODEL tensors/square.h {})
add_executable(program tensors/main.cpp)
target_link_libraries(program PRIVATE square)
"""
GENERATING = "Generating the derivatives"


def run(*command, cwd=None, **environment):
    """Both streams go to `stdout`."""
    inherited = {name: value for name, value in os.environ.items() if name not in ("CXX", "MAKEFLAGS")}
    return subprocess.run(
        [str(word) for word in command],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        cwd=cwd,
        env=inherited | {name: str(value) for name, value in environment.items()},
        check=False,
    )


def require(done):
    assert done.returncode == 0, f"{done.args} exited with {done.returncode}\n{done.stdout}"
    return done.stdout


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    if missing:
        raise unittest.SkipTest(f"needs {missing}")


def found_in(prefix):
    if prefix == DEB:
        needs("dpkg-shlibdeps")
    return [f"-DCMAKE_PREFIX_PATH={prefix}"]


def fetched():
    """With the packaged tool and no tensors, so that nothing of adtool's is compiled."""
    return [
        f"-DURL=file://{REPOSITORY}",
        f"-DADTOOL_EXECUTABLE={MOVED}/bin/adtool",
        "-DADTOOL_BUILD_RUNTIME=OFF",
    ]


def main():
    """Exits with 77 if every test was skipped."""
    result = unittest.main(exit=False, verbosity=2).result
    raise SystemExit(1 if not result.wasSuccessful() else 77 if len(result.skipped) == result.testsRun else 0)


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="mon projet 模型 ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()
        self.source = self.folder / "sources à moi"
        self.binary = self.folder / "côté build"
        shutil.copytree(HERE / "project", self.source)

    def write(self, name, text):
        path = self.source / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def edit(self, name, old, new):
        text = (self.source / name).read_text()
        self.assertIn(old, text)
        self.write(name, text.replace(old, new))

    def refused(self, done, words):
        self.assertNotEqual(done.returncode, 0, done.stdout)
        self.assertIn(words, " ".join(done.stdout.split()))

    def try_configure(self, *options, generator="Ninja", compiler="g++"):
        needs(compiler, "make" if generator == "Make" else "ninja")
        self.generator = generator
        chosen = ["-G", GENERATORS[generator], f"-DCMAKE_CXX_COMPILER={compiler}"]
        if generator != "Multi":
            chosen.append("-DCMAKE_BUILD_TYPE=Debug")
        return run(CMAKE, "-S", self.source, "-B", self.binary, *chosen, "-DCMAKE_CXX_FLAGS_DEBUG=", *options)

    def configure(self, *options, **choices):
        return require(self.try_configure(*options, **choices))

    def try_build(self, *options, config="Debug"):
        return run(CMAKE, "--build", self.binary, "--config", config, "--parallel", "8", *options)

    def build(self, *options, **choices):
        return require(self.try_build(*options, **choices))

    def program(self, config="Debug"):
        return self.binary / (config if self.generator == "Multi" else "") / "program"

    def printed(self, config="Debug"):
        return require(run(self.program(config)))

    def ctest(self):
        return run(
            CMAKE.with_name("ctest"), "--test-dir", self.binary, "-C", "Debug", "-V", "--no-tests=error"
        )

    def dates(self, *patterns):
        files = [file for pattern in patterns for file in self.binary.rglob(pattern)]
        self.assertTrue(files)
        return {file: file.stat().st_mtime_ns for file in files}

    def assert_settled(self, config="Debug"):
        products = ("*.o", "*.a", "*.stamp", "*.ad.*", "*.built.*", "program")
        before = self.dates(*products)
        output = self.build(config=config)
        self.assertEqual(self.dates(*products), before, output)
        if self.generator != "Make":
            self.assertIn("no work to do", output)

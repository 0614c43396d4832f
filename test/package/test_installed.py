"""What the packages hold, and that an installed adtool needs nothing but its own folder."""

import shutil
import unittest

from harness import (
    BUILD,
    CMAKE,
    COMPILERS,
    DEB,
    ENERGY,
    HAS_CUDA,
    MOVED,
    PACKAGES,
    SOURCE,
    SQUARE,
    TENSOR_TARGETS,
    Case,
    found_in,
    main,
    needs,
    require,
    run,
)

MAKEFILE = """
CXXFLAGS := -std=c++20 $(shell pkg-config --cflags adtool)
LDLIBS := $(shell pkg-config --libs adtool)
ADTOOL := $(shell pkg-config --variable=adtool adtool)

program: main.cpp out/square.ad.cpp out/square.ad.h
\t$(CXX) $(CXXFLAGS) -Iout main.cpp out/square.ad.cpp -o $@ $(LDLIBS)

out/square.ad.cpp out/square.ad.h: out/square.stamp ;
out/square.stamp: square.h
\t$(ADTOOL) generate $< -o out --stamp $@ --depfile out/square.d -- $(CXXFLAGS)
-include out/square.d
"""


class Installed(Case):
    def field(self, folder, name):
        needs("dpkg-shlibdeps")
        (package,) = (PACKAGES / folder).glob("*.deb")
        return require(run("dpkg-deb", "--field", package, name))

    def test_the_packages_name_what_they_need(self):
        depends = self.field("all", "Depends")
        for name in ("libclang-cpp", "libllvm", "libgit2", "blas", "g++"):
            self.assertIn(name, depends)
        self.assertNotRegex(depends, r"llvm-\d+-dev")
        self.assertEqual(self.field("runtime only", "Package"), "adtool-runtime\n")
        self.assertNotRegex(self.field("runtime only", "Depends"), "libclang|llvm|libgit2")

    def test_no_file_names_the_source_or_the_build_tree(self):
        files = [file for file in MOVED.rglob("*") if not file.is_dir()]
        self.assertIn(MOVED / "share/adtool/ad_printers.py", files)
        for file in files:
            self.assertFalse(file.is_symlink(), file)
            # An archive may name its sources, for assertions and debuggers.
            if file.suffix != ".a":
                for tree in (f"{SOURCE}/runtime", f"{SOURCE}/cmake", f"{BUILD}/"):
                    self.assertFalse(tree.encode() in file.read_bytes(), f"{file} names {tree}")

    def test_a_missing_file_is_not_taken_from_elsewhere(self):
        root = self.folder / "part"
        (root / "bin").mkdir(parents=True)
        shutil.copy(MOVED / "bin/adtool", root / "bin")
        verify = [root / "bin/adtool", "verify", "energy.h", "--", "-Iinclude", "-DSTIFFNESS=2"]
        for name in ("share/adtool/runtime/include", "lib/adtool/clang", "lib/adtool/libad_verify.a"):
            self.refused(run(*verify, cwd=self.source), f"cannot find '{root / name}'")
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).symlink_to(MOVED / name)

    def test_a_link_to_the_tool_reads_the_packaged_headers(self):
        (self.folder / "adtool").symlink_to(MOVED / "bin/adtool")
        require(
            run(
                self.folder / "adtool",
                "generate",
                "tensors/square.h",
                "-o",
                "out",
                "--depfile",
                "d",
                cwd=self.source,
            )
        )
        read = (self.source / "d").read_text().replace("\\ ", " ")
        self.assertIn(f"{MOVED}/lib/adtool/clang/include/stddef.h", read)
        self.assertIn(f"{MOVED}/share/adtool/runtime/include/ad/ad.h", read)
        self.assertNotIn(f"{SOURCE}/runtime", read)

    def test_tensors_build_and_verify(self):
        self.write("targets.cmake", TENSOR_TARGETS.format("VERIFY"))
        self.configure(*found_in(DEB), *(["-DCOMPONENTS=tool;runtime;cuda"] if HAS_CUDA else []))
        self.build()
        self.assertEqual(self.printed(), SQUARE)
        self.assertIn("verdict: bitwise", require(self.ctest()))

    def test_tensors_build_without_the_toolkit(self):
        self.write("targets.cmake", TENSOR_TARGETS.format(""))
        options = [*found_in(MOVED), "-DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON"]
        choices = {"generator": "Make", "compiler": COMPILERS["Clang"]}
        self.refused(self.try_configure(*options, "-DCOMPONENTS=cuda", **choices), "There is no cuda")
        self.configure(*options, "-DCOMPONENTS=runtime", **choices)
        self.assertNotRegex(self.build("--verbose"), "libcud")
        self.assertEqual(self.printed(), SQUARE)

    def test_plain_code_needs_no_blas(self):
        self.edit("targets.cmake", " PLAIN", "")
        hidden = [
            *found_in(MOVED),
            f"-DCMAKE_FIND_ROOT_PATH={self.folder}",
            "-DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY",
        ]
        self.refused(self.try_configure(*hidden, "-DCOMPONENTS=runtime"), "is not found")
        self.assertIn("There is no ad::runtime", self.configure(*hidden, "-DCOMPONENTS="))
        self.build()
        self.assertEqual(self.printed(), ENERGY)

    @unittest.skipUnless(HAS_CUDA, "needs a build with CUDA")
    def test_the_verifier_works_without_the_toolkit(self):
        needs("unshare", "nvcc")
        # Only this process sees the empty folder.
        hide = 'mount -t tmpfs none "$(dirname "$(dirname "$(realpath "$(command -v nvcc)")")")" && exec "$@"'
        hidden = ["unshare", "--map-root-user", "--mount", "sh", "-c", hide, "sh"]
        if run(*hidden, "g++", "--version").returncode != 0:
            self.skipTest("cannot hide the toolkit")
        verify = [*hidden, MOVED / "bin/adtool", "verify", self.source / "tensors/square.h"]
        self.assertIn("verdict: bitwise", require(run(*verify)))
        self.refused(run(*verify, "--impl", self.write("kernel.cu", "")), "needs CUDA Toolkit")

    def test_a_written_check_has_the_runtimes_sources(self):
        check = self.folder / "check"
        require(
            run(MOVED / "bin/adtool", "verify", "tensors/square.h", "--write-program", check, cwd=self.source)
        )
        require(run(CMAKE, "-S", check, "-B", self.binary, "-DADTOOL_CUDA=OFF"))

    def test_pkg_config_and_a_makefile(self):
        needs("pkg-config", "make")
        header = self.write("tensors/a $1 #2.h", "")
        self.edit("tensors/square.h", "#include <ad/ad.h>", f'#include <ad/ad.h>\n#include "{header.name}"')
        self.write("tensors/Makefile", MAKEFILE)

        def make():
            return require(
                run("make", "-j4", cwd=header.parent, PKG_CONFIG_PATH=MOVED / "lib/pkgconfig", LC_ALL="C")
            )

        make()
        self.assertEqual(require(run(header.parent / "program")), SQUARE)
        self.assertIn("is up to date", make())
        header.touch()
        again = make()
        self.assertIn(" generate ", again)
        self.assertNotIn("-o program", again)
        self.assertIn("is up to date", make())
        header.unlink()
        self.edit("tensors/square.h", f'#include "{header.name}"', "")
        self.assertIn(" generate ", make())


if __name__ == "__main__":
    main()

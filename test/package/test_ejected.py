"""Builds of ejected and of committed code, and the verifier as a test."""

from harness import ENERGY, MOVED, RUNTIME, SQUARE, TENSOR_TARGETS, Case, found_in, main, require, run

ADTOOL = MOVED / "bin/adtool"


class Ejected(Case):
    def eject(self, *options):
        flags = ["--", "-Iinclude", "-DSTIFFNESS=2"]
        require(run(ADTOOL, "eject", "energy.h", "-o", "à la main", *options, *flags, cwd=self.source))

    def users_files(self):
        return {file: file.read_bytes() for file in self.source.rglob("*") if file.is_file()}

    def test_an_edit_is_built_checked_and_kept(self):
        other = "AD_DIFFERENTIABLE inline double other(double x) { return x * x; }\n"
        self.edit("energy.h", "AD_DIFFERENTIABLE", other + "AD_DIFFERENTIABLE")
        self.edit("main.cpp", "  std::printf", "  other_grad(1, d_x);\n  std::printf")
        self.eject("--function", "energy")
        self.write("note.cpp", '#include <cstdio>\nvoid note() { std::puts("edited"); }\n')
        self.edit(
            "à la main/energy.ad.cpp",
            "double energy_grad(double x, double& d_x) {",
            "void note();\n\ndouble energy_grad(double x, double& d_x) {\n  note();",
        )
        self.edit("targets.cmake", "PLAIN", 'PLAIN EJECTED "à la main" SOURCES note.cpp')
        self.configure(*found_in(MOVED), generator="Make")
        self.build()
        self.assertEqual(self.printed(), "edited\n18 14\n")
        self.assert_settled()

        # Neither a comment nor a function that is still generated makes anything stale.
        self.edit("energy.h", "  return STIFF", "  // Hooke's law.\n  return STIFF")
        self.edit("energy.h", "return x * x;", "return x * x * x;")
        before = self.users_files()
        self.build()
        self.assertEqual(self.printed(), "edited\n18 15\n")

        self.build("--target", "clean")
        self.assertFalse(self.program().exists())
        self.assertEqual(self.users_files(), before)

        self.edit("energy.h", "spring(x);", "spring(x) + x * x;")
        self.refused(self.try_build(), "adtool sync")
        self.build("--target", "energy_sync")
        self.build()
        self.assertEqual(self.printed(), "edited\n27 21\n")

    def test_assertions_do_not_make_a_release_stale(self):
        self.eject()
        self.edit("CMakeLists.txt", ",2,5>", ",2,2>")
        self.edit("targets.cmake", "PLAIN", 'PLAIN EJECTED "à la main"')
        self.configure(*found_in(MOVED), generator="Multi")
        self.build(config="Release")
        self.assertEqual(self.printed("Release"), ENERGY)
        before = self.users_files()
        self.build("--target", "clean", config="Release")
        self.assertEqual(self.users_files(), before)

    def test_ctest_verifies_the_ejected_code(self):
        self.edit("energy.h", "AD_DIFFERENTIABLE", "AD_CONST double offset();\n\nAD_DIFFERENTIABLE")
        self.edit("energy.h", "assert(x > 0);", "x += offset();")
        self.write("offset.cpp", "double offset() { return 1; }\n")
        self.eject()
        self.edit(
            "targets.cmake",
            "PLAIN)",
            'PLAIN EJECTED "à la main" VERIFY --seed 7 OPTIONS --mode reverse)\n'
            "add_library(offset offset.cpp)\ntarget_link_libraries(energy PRIVATE offset)",
        )
        self.configure(*found_in(MOVED))
        self.build()
        self.assertIn("verdict: ", require(self.ctest()))
        self.edit("à la main/energy.ad.cpp", "d_gap += ", "d_gap -= ")
        self.build()
        self.refused(self.ctest(), "verdict: different")

    def test_the_runtime_alone_builds_committed_output(self):
        self.write("targets.cmake", TENSOR_TARGETS.format(""))
        self.refused(self.try_configure(*found_in(RUNTIME)), "needs the adtool program")
        require(run(ADTOOL, "generate", "tensors/square.h", "-o", "committed", cwd=self.source))
        self.write("targets.cmake", TENSOR_TARGETS.format("EJECTED committed"))
        self.assertIn("not checked against", self.configure(*found_in(RUNTIME)))
        self.build()
        self.assertEqual(self.printed(), SQUARE)
        for file in ("CMakeCache.txt", "build.ninja"):
            self.assertNotRegex((self.binary / file).read_text(), "(?i)llvm|libclang|bin/adtool")
        self.assertFalse((RUNTIME / "bin").exists())


if __name__ == "__main__":
    main()

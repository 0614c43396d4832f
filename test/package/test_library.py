"""What adtool_add_library takes from its target, and when it generates again."""

import json

from harness import CMAKE, ENERGY, GENERATING, MOVED, Case, fetched, found_in, main, needs, require, run

PROGRAM = "add_executable(program main.cpp)\ntarget_link_libraries(program PRIVATE energy)\n"


class Library(Case):
    def test_each_configuration_has_its_own_output(self):
        self.edit("energy.h", "  return STIFF", "#ifdef NDEBUG\n  x = x + x;\n#endif\n  return STIFF")
        self.configure(*found_in(MOVED), generator="Multi")
        for config in ("Debug", "Release"):
            self.build(config=config)
        for config, printed in (("Debug", ENERGY), ("Release", "180 120\n")):
            self.assert_settled(config)
            self.assertEqual(self.printed(config), printed)

    def test_flags_come_from_everywhere_that_the_compilers_do(self):
        self.write("imported/order.h", "#error an imported folder is searched last\n")
        self.write("include/order.h", "")
        self.write("forced.h", "#define FORCED 1\n")
        self.write("precompiled.h", "#define PRECOMPILED 1\n")
        self.write(
            "energy.h",
            """#pragma once
            #include <order.h>
            #include <spring.h>
            #include <string_view>
            static_assert(__cplusplus > 202002L && std::string_view(TEXT) == "a, <b> é" && char(-1) > 0);
            inline double energy(double x) {
              return (NO + LATE + FOLDER + VARIABLE + FORCED + PRECOMPILED + OF_CXX + OPTION) * spring(x);
            }
            """,
        )
        self.write(
            "later/CMakeLists.txt",
            "add_library(later INTERFACE)\n"
            "target_compile_definitions(later INTERFACE LATE=1)\n"
            "target_compile_features(later INTERFACE cxx_std_23)\n",
        )
        self.write(
            "targets.cmake",
            """
            add_library(other::other INTERFACE IMPORTED)
            target_include_directories(other::other INTERFACE "${CMAKE_SOURCE_DIR}/imported")
            adtool_add_library(energy MODEL energy.h PLAIN OPTIONS --function energy -- -DOPTION=1)
            target_link_libraries(energy PUBLIC other::other settings later)
            target_compile_definitions(energy PUBLIC NO OPTION=1 [[TEXT="a, <b> é"]]
                                       $<$<COMPILE_LANGUAGE:CXX>:OF_CXX=1>)
            target_compile_options(energy PUBLIC -fconcepts-diagnostics-depth=2 -funsigned-char
                                   "SHELL:-include \\"${CMAKE_SOURCE_DIR}/forced.h\\"")
            target_precompile_headers(energy PUBLIC precompiled.h <string_view>)
            add_compile_definitions(FOLDER=1)
            string(APPEND CMAKE_CXX_FLAGS " -DVARIABLE=1")
            add_subdirectory(later)
            """
            + PROGRAM,
        )
        self.configure(*found_in(MOVED), "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
        self.build()
        self.assertEqual(self.printed(), "72 48\n")
        # CMake's own database, with its precompiled header, says the same.
        out = self.folder / "out"
        adtool = MOVED / "bin/adtool"
        require(
            run(
                adtool,
                "generate",
                self.source / "energy.h",
                "-o",
                out,
                "--function=energy",
                "-p",
                self.binary,
            )
        )
        self.assertEqual(
            (out / "energy.ad.cpp").read_text(), (self.binary / "energy.ad/energy.ad.cpp").read_text()
        )

    def check_dependencies(self, generator):
        header = self.write("include/only for adtool.h", "")
        inclusion = '#ifdef __ADTOOL__\n#include "only for adtool.h"\n#endif\n'
        self.edit("include/spring.h", "inline", inclusion + "inline")
        self.configure(*found_in(MOVED), generator=generator)
        self.build()

        compiled = self.dates("*.o", "energy.ad.cpp", "energy.ad.h")
        header.touch()
        self.assertIn(GENERATING, self.build())
        self.assertEqual(self.dates("*.o", "energy.ad.cpp", "energy.ad.h"), compiled)
        self.assert_settled()

        header.unlink()
        self.edit("include/spring.h", inclusion, "")
        self.assertIn(GENERATING, self.build())
        self.assert_settled()

        self.edit("CMakeLists.txt", ",2,5>", ",4,5>")
        self.assertIn(GENERATING, self.build())
        self.assertEqual(self.printed(), "36 24\n")

        self.edit("include/spring.h", "gap * gap", "gap *")
        for _ in range(2):
            self.refused(self.try_build(), "expected expression")

    def test_dependencies_with_make(self):
        self.check_dependencies("Make")

    def test_dependencies_with_ninja(self):
        self.check_dependencies("Ninja")

    def check_no_race(self, generator):
        # So slow that whatever does not wait for it starts first.
        slow = self.write(
            "slow", f'#!/bin/sh\n[ "$1" = --version ] || sleep 1\nexec "{MOVED}/bin/adtool" "$@"\n'
        )
        slow.chmod(0o755)
        self.write(
            "second.h",
            '#include "energy.ad.h"\nAD_DIFFERENTIABLE inline double twice(double x) { return x + x; }',
        )
        self.write("user.cpp", '#include "second.ad.h"\n')
        self.edit(
            "targets.cmake",
            PROGRAM,
            PROGRAM
            + "adtool_add_library(second MODEL second.h PLAIN)\ntarget_link_libraries(second PUBLIC energy)\n"
            "add_library(user user.cpp)\ntarget_link_libraries(user PRIVATE second)\n",
        )
        self.configure(*found_in(MOVED), f"-DADTOOL_EXECUTABLE={slow}", generator=generator)
        self.assertEqual(self.build().count(GENERATING), 2)
        self.assertEqual(self.printed(), ENERGY)
        self.assert_settled()

    def test_no_race_with_make(self):
        self.check_no_race("Make")

    def test_no_race_with_ninja(self):
        self.check_no_race("Ninja")

    def test_a_model_in_a_source_file_is_compiled_too(self):
        self.write(
            "energy.cpp", "#include <spring.h>\ndouble energy(double x) { return STIFFNESS * spring(x); }\n"
        )
        self.edit("main.cpp", "int main", "double energy(double);\nint main")
        self.edit("main.cpp", "value, d_x", "value + energy(1), d_x")
        self.edit("targets.cmake", "energy.h PLAIN", "energy.cpp PLAIN OPTIONS --function energy")
        self.configure(*found_in(MOVED))
        self.build()
        self.assertEqual(self.printed(), "20 12\n")

    def test_a_cross_build_parses_for_its_target(self):
        compiler = "aarch64-linux-gnu-g++"
        needs(compiler)
        self.edit("include/spring.h", "inline", "#ifndef __aarch64__\n#error another target\n#endif\ninline")
        cross = ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64"]
        self.configure(*fetched(), *cross, compiler=compiler)
        self.build()
        self.assertIn("AArch64", require(run("readelf", "-h", self.program())))

    def test_fetching_leaves_the_parent_alone(self):
        self.configure(*fetched())
        self.assertFalse((self.binary / "compile_commands.json").exists())
        cache = (self.binary / "CMakeCache.txt").read_text()
        for name in ("CMAKE_CUDA", "CMAKE_C_COMPILER", "CPACK_PACKAGE", "BLAS_"):
            self.assertFalse(name in cache, name)
        self.configure(*fetched(), "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DCMAKE_BUILD_TYPE=")
        self.assertIn("CMAKE_BUILD_TYPE:STRING=\n", (self.binary / "CMakeCache.txt").read_text())
        commands = json.loads((self.binary / "compile_commands.json").read_text())
        self.assertEqual(len(commands), 2)
        for command in commands:
            self.assertNotIn(" -W", command["command"])
        require(run(CMAKE, "--install", self.binary, "--prefix", self.folder / "prefix"))
        self.assertFalse((self.folder / "prefix").exists())

    def test_mistakes_are_named(self):
        other = self.write("other", "#!/bin/sh\necho adtool version 9.9.9\n")
        other.chmod(0o755)
        for arguments, executable, words in [
            ("energy.h", "", "usage: adtool_add_library"),
            ("MODEL energy.h EJECTED nowhere", "", "Run: adtool eject"),
            ("MODEL energy.h", self.folder / "absent", "which is no program"),
            ("MODEL energy.h", other, "adtool version 9.9.9"),
        ]:
            self.write("targets.cmake", f"adtool_add_library(energy {arguments})\n")
            self.refused(self.try_configure(*found_in(MOVED), f"-DADTOOL_EXECUTABLE={executable}"), words)


if __name__ == "__main__":
    main()

"""-p with other compilers' command lines, the choice of standard library, and --depfile."""

import json
import shutil

from harness import ADTOOL, Case, main, needs, require, run

MODEL = "inline double f(double x) { return x * x; }\n"


class Flags(Case):
    def generate(self, *options, **environment):
        command = [ADTOOL, "generate", "model.h", "-o", "out", "--function", "f", *options]
        return run(*command, cwd=self.source, **environment)

    def write_model(self, *conditions, headers=()):
        lines = ["#pragma once", *(f"#include <{header}>" for header in headers)]
        lines += [f"#if !({condition})\n#error not {condition}\n#endif" for condition in conditions]
        self.write("model.h", "\n".join([*lines, MODEL]))

    def write_database(self, **commands):
        entries = [
            {"directory": str(self.source / "build"), "file": f"../{name}.cpp", "command": command}
            for name, command in commands.items()
        ]
        return self.write("build/compile_commands.json", "\ufeff" + json.dumps(entries))

    def test_flags_of_gcc(self):
        self.write_model(
            "ONE + TWO + THREE + FOUR == 4",
            "!defined(GONE)",
            "!defined(WRONG)",
            "__cplusplus > 202002L",
            headers=["spring.h"],
        )
        self.write("build/outer.rsp", "-DONE=1 @inner.rsp\r\n")
        self.write("build/inner.rsp", f"-I'{self.source}/include'")
        self.write("build/first.h", "#define THREE 1\n")
        self.write("build/first.h.pch", "not Clang's")
        self.write("d.h", "#define FOUR 1\n")
        listed = "".join(f'#include "{self.source / name}"\n' for name in ("d.h", "model.h"))
        self.write("build/cmake_pch.hxx", "#pragma GCC system_header\n" + listed)
        database = self.write_database(
            other="g++ -DWRONG -c ../other.cpp",
            model="CCACHE_DIR=/x ccache gcc -fno-var-tracking -fanalyzer -mfpmath=387 -Wlogical-op -Werror "
            "@outer.rsp @absent.modmap -Wp,-DTWO=1,-DGONE -UGONE -std=gnu++2b -include first.h "
            "-Xlinker -DWRONG -Winvalid-pch -include cmake_pch.hxx -o m.o -c ../model.cpp",
        )
        self.assertEqual(require(self.generate("-p", database)), "")

    def test_flags_of_nvcc(self):
        folders = "abcde"
        for name in folders:
            self.write(f"build/{name}/{name}.h", "")
        self.write_model(
            "ONE + TWO + THREE + FOUR + FIVE == 5",
            "SECOND(PAIR) == 2",
            "!defined(WRONG)",
            headers=[f"{name}.h" for name in folders],
        )
        self.write("build/first.h", "#define FIVE 1\n#define PICK(a, b) b\n#define SECOND(pair) PICK(pair)\n")
        self.write("build/includes.rsp", '-I"a" -isystem=b')
        self.write_database(
            main="/absent/nvcc -forward-unknown-to-host-compiler --options-file includes.rsp "
            "--include-path c,d --system-include=e -DONE=1,TWO=1 --define-macro THREE=1 '-DPAIR=1\\,2' "
            "-Xcompiler=-fPIC,-DFOUR=1 --pre-include first.h --expt-relaxed-constexpr "
            "--generate-code=arch=compute_90,code=[compute_90,sm_90] "
            "-Xptxas -DWRONG --std c++17 -x cu -c ../main.cpp"
        )
        require(self.generate("-p", "build"))

    def test_the_projects_compiler_gives_the_standard_library(self):
        self.write_model("defined(ITS_OWN)", headers=["its_own"])
        self.write("library/its_own", "#define ITS_OWN\n")
        compiler = self.write("g++-99", f'#!/bin/sh\nexec g++ -isystem "{self.source}/library" "$@"\n')
        compiler.chmod(0o755)
        self.write_database(main="../g++-99 -c ../main.cpp")
        require(self.generate("-p", "build", CXX="g++"))
        require(self.generate(CXX=compiler))
        self.refused(self.generate(), "'its_own' file not found")

    def test_an_older_gcc_keeps_its_library(self):
        older = next((version for version in (11, 12, 13) if shutil.which(f"g++-{version}")), None)
        if older is None:
            self.skipTest("needs GCC 11, 12 or 13")
        self.write_model(f"_GLIBCXX_RELEASE == {older}", headers=["version"])
        require(self.generate(CXX=f"g++-{older}"))

    def test_a_compiler_that_is_not_here_is_reported(self):
        self.write_model("ONE", headers=["cstdlib"])
        self.write_database(main="/absent/g++ -DONE -isystem /usr/include -c ../main.cpp")
        self.assertIn("there is no '/absent/g++' here", require(self.generate("-p", "build")))

    def test_a_database_that_cannot_be_followed_is_refused(self):
        self.write_model()
        self.write("build/loop.rsp", "@loop.rsp")
        for flag, words in (("@absent.rsp", "absent.rsp"), ("@loop.rsp", "includes itself")):
            self.write_database(main=f"g++ {flag} -c ../main.cpp")
            self.refused(self.generate("-p", "build"), words)
        for text, words in (
            ("[]", "has no command"),
            ('[{"directory": "/', "cannot read"),
            ("{}", "cannot read"),
        ):
            self.write("build/compile_commands.json", text)
            self.refused(self.generate("-p", "build"), words)
        self.assertFalse((self.source / "out").exists())

    def test_ninja_follows_the_depfile(self):
        needs("ninja")
        header = self.write("é $1 #2 a:b.h", "")
        self.write("model.h", f'#include "{header.name}"\n{MODEL}')
        self.write(
            "build.ninja",
            f'rule adtool\n  command = "{ADTOOL}" generate $in -o out --function f --depfile out/model.d\n'
            "  depfile = out/model.d\n  deps = gcc\n  restat = 1\n"
            "build out/model.ad.h out/model.ad.cpp: adtool model.h\n",
        )
        require(run("ninja", cwd=self.source))
        self.assertIn("no work to do", require(run("ninja", cwd=self.source)))
        header.touch()
        self.assertIn(" generate ", require(run("ninja", cwd=self.source)))
        self.assertIn("no work to do", require(run("ninja", cwd=self.source)))

    def test_a_depfile_overwrites_no_input(self):
        self.write("model.h", MODEL)
        self.assertEqual(self.generate("--depfile=").returncode, 2)
        self.refused(self.generate("--depfile", "model.h", "--stamp", "stamp"), "cannot write 'model.h'")
        self.assertEqual((self.source / "model.h").read_text(), MODEL)
        self.assertFalse((self.source / "stamp").exists())


if __name__ == "__main__":
    main()

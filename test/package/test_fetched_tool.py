"""Builds all of adtool inside another project."""

import os

from harness import CMAKE, REPOSITORY, SQUARE, TENSOR_TARGETS, Case, main, require, run


class Fetched(Case):
    def test_the_tool_and_the_runtime_are_built(self):
        self.write("targets.cmake", TENSOR_TARGETS.format("VERIFY"))
        archives = self.binary / "archives"
        self.configure(
            f"-DURL=file://{REPOSITORY}",
            f"-DCMAKE_ARCHIVE_OUTPUT_DIRECTORY_DEBUG={archives}",
            "-DCMAKE_DEBUG_POSTFIX=d",
        )
        require(run(CMAKE, "--build", self.binary, "--parallel", min(os.cpu_count(), 4)))
        self.assertEqual(self.printed(), SQUARE)
        self.assert_settled()
        self.assertIn("verdict: bitwise", require(self.ctest()))
        self.assertEqual([file.name for file in archives.iterdir()], ["libsquared.a"])


if __name__ == "__main__":
    main()

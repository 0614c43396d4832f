"""adtool tune starts only from files that pass, and overwrites none that changed while it ran."""

import unittest

from tool import NO_BALLAST, Case, Project


class FilesTest(Case):
    def setUp(self):
        self.project = Project(self.addCleanup, "chain.h", "chain_by_hand.cpp")
        self.implementation = self.project.read("chain_by_hand.cpp")

    def tune(self, *editors):
        return self.project.run(
            "tune", "chain.h", "--impl", "chain_by_hand.cpp", *self.project.editors(editors)
        )

    def test_a_wrong_start(self):
        self.project.write("chain_by_hand.cpp", self.implementation.replace("3 *", "2 *"))
        self.expect(self.tune('touch "$PROJECT/ran"'), 1, "verdict: different")
        self.assertFalse((self.project.folder / "ran").exists())

    def test_the_original_reference_changes(self):
        model = self.project.read("chain.h")
        run = self.tune(NO_BALLAST + 'sed -i \'s/3 \\* /2 * /\' "$1" "$PROJECT/chain.h"', "true")
        self.expect(run, 1, "chain.h' changed while")
        self.assertEqual(self.project.read("chain_by_hand.cpp"), self.implementation)
        self.assertEqual(self.project.read("chain.h"), model.replace("3 *", "2 *"))
        self.assertEqual(self.project.read("log/round-0/files/chain.h"), model)
        self.assertEqual([each["outcome"] for each in self.project.log()["rounds"]], ["kept", "stopped"])

    def test_links_stay_and_the_users_own_edit_too(self):
        folder = self.project.folder
        self.project.write("real/-x.cpp", "")
        (folder / "real/-x.cpp").write_bytes(
            b"\xef\xbb\xbf"
            + self.implementation.replace("chain.h", "lib/chain.h").replace("\n", "\r\n").encode()
        )
        before = (folder / "real/-x.cpp").read_bytes()
        (folder / "chain_by_hand.cpp").unlink()
        (folder / "chain_by_hand.cpp").symlink_to("real/-x.cpp")
        (folder / "lib").symlink_to(".")
        run = self.tune(NO_BALLAST, 'echo "// its" >> "$1"; echo "// mine" >> "$PROJECT/chain_by_hand.cpp"')
        self.expect(run, 1, "-x.cpp' changed while")
        self.assertTrue((folder / "chain_by_hand.cpp").is_symlink())
        self.assertEqual(
            (folder / "real/-x.cpp").read_bytes(), before.replace(b"100000", b"0") + b"// mine\n"
        )
        self.assertIn("+// its", self.project.read("log/round-2/edit.diff"))


if __name__ == "__main__":
    unittest.main()

"""The main paths of eject, sync and status, and that generate loses no edit."""

import unittest

from small_model import HEADER, SOURCE, SmallProject


class Commands(SmallProject):
    def test_an_edit_survives_a_change(self):
        self.adtool("eject")
        self.edit()
        self.replace(
            SOURCE,
            '#include "model.ad.h"\n',
            '#include "model.ad.h"\n\n#include <cstdio>\n\nvoid helper() {}\n',
        )
        self.write(SOURCE, "\ufeff" + self.read(SOURCE).replace("  ", "\t").replace("\n", "\r\n"))
        (self.folder / SOURCE).chmod(0o640)
        self.change_another_statement()

        before = self.files()
        report = self.adtool("sync", "--check", status=1)
        self.assertRegex(report, r"ad/model.ad.cpp:\d+: 'inner_backward' is stale")
        self.assertRegex(report, r"'f_backward' is edited")
        self.assertIn("ad/model.ad.cpp:6: 'helper' is added", report)
        self.assertRegex(self.adtool("sync", "--dry-run"), r"(?s)--- ad/model.ad.cpp\n.*\n\+[^\n]*tanh")
        self.assertEqual(self.files(), before)

        self.assertIn("verdict: numeric", self.adtool("sync"))
        text = self.read(SOURCE)
        for kept in ("/* mine */ 1.0 *", "<cstdio>", "void helper() {}"):
            self.assertIn(kept, text)
        self.assertTrue(text.startswith("\ufeff") and text.count("\n") == text.count("\r\n"))
        self.assertEqual((self.folder / SOURCE).stat().st_mode & 0o777, 0o640)
        self.assertIn("Up to date", self.adtool("sync", "--check"))
        self.expect_right_gradient()

    def test_a_clash_gets_markers_and_stops_everything_until_resolved(self):
        self.adtool("eject")
        self.edit()
        self.change_the_same_statement()
        self.assertIn("'f_backward' is in conflict", self.adtool("sync", status=1))
        text = self.read(SOURCE)
        self.assertRegex(text, r"\n<<<<<<< yours\n.*mine.*\n=======\n.*cos.*\n>>>>>>> generated\n")
        self.assertIn("is in conflict", self.adtool("status"))
        self.assertIn("resolve the conflicts", self.adtool("sync", status=1))
        self.assertEqual(self.read(SOURCE), text)

    def test_generate_overwrites_only_what_it_wrote(self):
        self.adtool("generate")
        self.write(SOURCE, self.read(SOURCE).replace("\n", "\r\n"))
        header = (self.folder / HEADER).stat()
        self.replace("model.h", "* 2", "* 4")
        self.adtool("generate")
        self.assertIn("* 4", self.read(SOURCE))
        self.assertEqual((self.folder / HEADER).stat().st_mtime_ns, header.st_mtime_ns)

        self.edit()
        before = self.files()
        self.assertIn("adtool eject model.h -o ad", self.adtool("generate", status=1))
        self.assertEqual(self.files(), before)
        self.assertIn("Your edits are kept", self.adtool("eject"))
        self.assertEqual(self.files()["model.ad.cpp"], before["model.ad.cpp"])

    def test_wrong_usage(self):
        for words in (["--check", "--dry-run"], ["--device", "abacus"], ["-o", ""]):
            self.adtool("sync", *words, status=2)
        self.assertIn("adtool eject", self.adtool("sync", status=1))
        self.assertFalse((self.folder / "ad").exists())


if __name__ == "__main__":
    unittest.main()

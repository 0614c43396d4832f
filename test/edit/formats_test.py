"""What earlier releases wrote still opens, and damage is refused. formats/ is never regenerated."""

import shutil
import unittest

from project import HERE
from small_model import SOURCE, SmallProject


class Formats(SmallProject):
    def setUp(self):
        super().setUp()
        shutil.copytree(HERE / "formats/1", self.folder, dirs_exist_ok=True)
        for stored in self.folder.rglob("*.stored"):
            stored.rename(stored.with_suffix(""))

    def test_an_ejected_folder_of_format_1_opens_as_git_for_windows_checks_it_out(self):
        for name, text in self.files().items():
            self.write(f"ad/{name}", text.decode().replace("\n", "\r\n"))
        self.change_another_statement()
        self.adtool("sync", "--no-verify")
        self.assertIn("/* mine */", self.read(SOURCE))
        self.expect_right_gradient()

    def test_generated_files_of_format_1_are_known_to_be_unedited(self):
        self.change_another_statement()
        self.adtool("generate", folder="generated")
        self.assertIn("tanh", self.read("generated/model.ad.cpp"))

    def test_damage_is_named_and_nothing_is_written(self):
        for name, old, new, cause in [
            ("model.ad.json", '"format": 1', '"format": 2', "needs a later version"),
            ("model.ad.json", '"flags": []', '"flags": 3', "is damaged"),
            ("model.ad.json", "{", "[" * 100000, "is damaged"),
            ("model.ad.json", "{", "<<<<<<< HEAD\n{", "is damaged"),
            ("model.ad.cpp.base", "d_b += ", "d_b -= ", "model.ad.cpp.base' was changed"),
            ("model.ad.cpp", "d_b += ", "d_b += (", "has no partner"),
            *(
                (name, "", None, "is missing")
                for name in ("model.ad.json", "model.ad.h.base", "model.ad.cpp")
            ),
        ]:
            with self.subTest(name=name, cause=cause):
                self.setUp()
                if new is None:
                    (self.folder / "ad" / name).unlink()
                else:
                    self.replace(f"ad/{name}", old, new)
                before = self.files()
                self.assertIn(cause, self.adtool("sync", status=1))
                self.assertEqual(self.files(), before)


if __name__ == "__main__":
    unittest.main()

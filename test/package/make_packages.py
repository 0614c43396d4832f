"""Packs adtool, unpacks the packages for the other tests, and commits its sources to a new repository."""

import shutil
import sys

from harness import BUILD, CMAKE, DEB, MOVED, PACKAGES, REPOSITORY, RUNTIME, SOURCE, require, run

CONFIGURATION = sys.argv[1]


def pack(folder, *options):
    cpack = CMAKE.with_name("cpack")
    require(run(cpack, "-B", folder, "-C", CONFIGURATION, *options, cwd=BUILD))
    shutil.rmtree(folder / "_CPack_Packages")


def unpack_archive(folder, place):
    (archive,) = folder.glob("*.tar.gz")
    require(run("tar", "-xf", archive, cwd=folder))
    place.parent.mkdir(exist_ok=True)
    (folder / archive.name.removesuffix(".tar.gz")).rename(place)


def commit_sources():
    REPOSITORY.mkdir()
    for name in ("cmake", "docs", "include", "lib", "runtime", "tools"):
        shutil.copytree(SOURCE / name, REPOSITORY / name)
    for name in ("CMakeLists.txt", "LICENSE", "README.md"):
        shutil.copy(SOURCE / name, REPOSITORY)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init", "--initial-branch=main"], ["add", "."], ["commit", "-m", "Sources"]):
        require(run(*git, *command, cwd=REPOSITORY))


shutil.rmtree(PACKAGES, ignore_errors=True)
pack(PACKAGES / "all")
pack(PACKAGES / "runtime only", "-D", "ADTOOL_RUNTIME_ONLY=ON")
unpack_archive(PACKAGES / "all", MOVED)
unpack_archive(PACKAGES / "runtime only", RUNTIME)
for package in (PACKAGES / "all").glob("*.deb"):
    require(run("dpkg-deb", "--extract", package, DEB.parent))
commit_sources()

"""One project, built against each way to get adtool, with each generator and compiler."""

import itertools

from harness import COMPILERS, DEB, ENERGY, GENERATING, GENERATORS, MOVED, Case, fetched, found_in, main


class Cell(Case):
    def check(self, generator, compiler):
        self.configure(*self.options(), generator=generator, compiler=COMPILERS[compiler])
        self.assertEqual(self.build().count(GENERATING), 1)
        self.assertEqual(self.printed(), ENERGY)
        self.assert_settled()
        # Compiling again is not enough for this gradient.
        self.edit("include/spring.h", "gap * gap", "gap * gap * gap")
        self.assertEqual(self.build().count(GENERATING), 1)
        self.assertEqual(self.printed(), "54 54\n")
        self.assert_settled()


def with_each_build(case):
    for pair in itertools.product(GENERATORS, COMPILERS):
        setattr(case, "test_" + "_".join(pair), lambda self, pair=pair: self.check(*pair))
    return case


@with_each_build
class Deb(Cell):
    def options(self):
        return found_in(DEB)


@with_each_build
class Archive(Cell):
    def options(self):
        return found_in(MOVED)


@with_each_build
class Git(Cell):
    def options(self):
        return fetched()


if __name__ == "__main__":
    main()

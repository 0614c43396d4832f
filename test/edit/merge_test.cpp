// The three-way merge, on text alone.
#include "adtool/merge/merge.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

using adtool::merge::Source;

namespace {

std::string merged(const std::string& base, const std::string& yours, const std::string& generated) {
  return adtool::merge::merge({base, "base"}, {yours, "yours"}, {generated, "generated"});
}

std::string function(const std::string& body, const std::string& name = "f") {
  return "void " + name + "() {\n" + body + "}\n";
}

std::string form(const std::string& text) {
  return adtool::merge::form_of(Source(text, "text").tokens());
}

std::vector<std::string> names_in(const std::string& text) {
  std::vector<std::string> names;
  const Source source(text, "text");
  for (const auto& declaration : source.declarations())
    names.insert(names.end(), declaration.names.begin(), declaration.names.end());
  return names;
}

}  // namespace

TEST_CASE("declarations are found by their brackets") {
  CHECK(names_in(R"cpp(
#define TWICE(x) (2 * (x))
          namespace a::b {
          inline namespace c {
          template <class T, int N = 2>
          struct Box final : Base<T> {
            T get() const { return {}; }
          };
          AD_FUSION_OF(plain) std::function<double(double)> fused(int n = 3) noexcept(true) {
            return "}";
          }
          Box::Box() : first{1}, second(2) {}
          constexpr double kOne = 1 < 2, kTwo{2}, kThree[] = {3};
          auto lambda = [](int x) { return R"(};)"; };
          enum { kLeft, kRight = kLeft + 1 };
          bool operator<(Box, Box);
          }  // namespace c
          }  // namespace a::b
          extern "C" {
          using Real = double;
          }
        )cpp") == std::vector<std::string>{"TWICE", "Box", "fused", "Box", "kOne", "kTwo", "kThree",
                                            "lambda", "kLeft", "kRight", "operator", "Real"});
}

TEST_CASE("brackets that do not pair up are refused at their line") {
  CHECK_THROWS_WITH(Source("int a;\nvoid f() {\n", "x.cpp"),
                    doctest::Contains("x.cpp:2: this '{' has no partner"));
  CHECK_THROWS_WITH(Source("void f(] {}", "x.cpp"), doctest::Contains("x.cpp:1: this ']'"));
  std::string deep;
  for (int i = 0; i < 300; ++i) deep = "namespace a {" + deep.append("}");
  CHECK_THROWS_WITH(Source(deep, "x.cpp"), doctest::Contains("more than 256 deep"));
}

TEST_CASE("layout is no part of a form, and all else is") {
  CHECK(form("A<B<int>> x;  // one two\n") == form("\xEF\xBB\xBF"
                                                   "A< B< int > >\r\n\tx; // one\r\n// two\r\n"));
  CHECK(form("f(\"one two\");") == form("f(\"one \"\n  \"two\");"));
  CHECK(form("#define F(x) x + 1\n") == form("#  define F(x) \\\n  x + 1\n"));
  CHECK(form("#define F(x) x\n") != form("#define F (x) x\n"));
  CHECK(form("f(\"one two\");") != form("f(\"one  two\");"));
  CHECK(form("a; // b;\n") != form("a; //\nb;"));
}

TEST_CASE("changes to neighbouring statements are no conflict") {
  CHECK(merged(function("  a = 1;\n  b = 2;\n"), function("  a = one();\n  b = 2;\n"),
               function("  a = 1;\n  b = 3;\n")) == function("  a = one();\n  b = 3;\n"));
}

TEST_CASE("changes to one statement are a conflict, unless they are the same") {
  const std::string base = function("  a = 1;\n  b = 2;\n  c = 3;\n");
  const std::string generated = function("  a = 1;\n  b = 4;\n  c = 5;\n");
  const std::string text = merged(base, function("  a = 1;\n  b = two();\n  c = 3;\n"), generated);
  CHECK(text ==
        function("  a = 1;\n<<<<<<< yours\n  b = two();\n=======\n  b = 4;\n>>>>>>> generated\n  c = 5;\n"));
  CHECK(adtool::merge::find_conflicts(text).lines == std::vector<unsigned>{3});
  CHECK(merged(base, function("  a = 1;\n  b = 4;\n  c = 3;\n"), generated) == generated);
}

TEST_CASE("what is added among statements that one call replaced is a conflict") {
  const std::string text = merged(function("  a = 1;\n  b = 2;\n"), function("  fused();\n"),
                                  function("  a = 1;\n  x = 0;\n  b = 2;\n"));
  CHECK(text ==
        function("<<<<<<< yours\n  fused();\n=======\n  a = 1;\n  x = 0;\n  b = 2;\n>>>>>>> generated\n"));
}

TEST_CASE("additions at one place keep to the statements that they belong to") {
  const std::string base = function("  a = g(x, y);\n  b = 2;\n");
  const std::string generated = function("  a = g(x, y);\n  added();\n  b = 2;\n");
  CHECK(merged(base, function("  a = g(x, y);  // of a\n  // of b\n  b = 2;\n"), generated) ==
        function("  a = g(x, y);  // of a\n  added();\n  // of b\n  b = 2;\n"));
  CHECK(merged(base, function("  a = g(x);\n  a += 1;\n  b = 2;\n"), generated) ==
        function("  a = g(x);\n  a += 1;\n  added();\n  b = 2;\n"));
  CHECK(merged(base, function("  a = g(x, y);\n  added();\n  b = 3;\n"), generated) ==
        function("  a = g(x, y);\n  added();\n  b = 3;\n"));
}

TEST_CASE("comments never clash, and never swallow code") {
  CHECK(merged(function("  // old\n  a = 1;\n"), function("  // Mine.\n  // old\n  a = 1;\n"),
               function("  // new\n  a = 2;\n")) == function("  // Mine.\n  // new\n  a = 2;\n"));
  CHECK(merged(function("  // old\n  a = 1;\n"), function("  // old, which is slow\n  a = 1;\n"),
               function("  // new\n  a = 2;\n")) ==
        function("  // old, which is slow\n  // new\n  a = 2;\n"));
  CHECK(form(merged("void f() { a; b; }", "void f() { a; // mine\n b; }", "void f() { a; c; b; }")) ==
        form("void f() { a; // mine\n c; b; }"));
}

TEST_CASE("helpers, includes and comments stay when functions come, go and move") {
  const std::string first = '\n' + function("  one();\n", "first");
  const std::string second = '\n' + function("  two();\n", "second");
  const std::string third = '\n' + function("  three();\n", "third");
  const std::string added = '\n' + function("  four();\n", "added");
  const std::string edited =
      "\n// Mine.\n" + function("", "helper") + '\n' + function("  helper();\n", "third");
  const auto file = [](const std::string& includes, const std::string& inner, const std::string& outer) {
    return "#include \"m.h\"\n" + includes + "\nnamespace n {\n\nnamespace {\n" + inner +
           "\n}  // namespace\n" + outer + "\n}  // namespace n\n";
  };
  const std::string base = file("", first + second + third, "");
  const std::string yours = file("#include <mine>\n", first + second + edited, "");
  CHECK(merged(base, yours, file("", added + first + third, "")) ==
        file("#include <mine>\n", added + first + edited, ""));
  CHECK(merged(base, yours, file("", third + first + second, "")) ==
        file("#include <mine>\n", edited + first + second, ""));
  CHECK(merged(base, yours, file("", second + third, first)) ==
        file("#include <mine>\n", second + edited, first));
}

TEST_CASE("an edited function follows its new name, and is a conflict if it is gone") {
  const std::string body = "  a = g(x);\n  b = h(a, y);\n";
  const std::string base = function(body, "old_backward");
  const std::string yours = function(body + "  mine();\n", "old_backward");
  CHECK(merged(base, yours, function(body, "new_backward")) ==
        function(body + "  mine();\n", "new_backward"));
  CHECK(merged("int x;\n" + base, "int x;\n" + yours, "int x;\n") ==
        "int x;\n<<<<<<< yours\n" + yours + "=======\n>>>>>>> generated\n");
}

TEST_CASE("a function that you removed stays away, unless it has changed") {
  const std::string base = "int x;\n" + function("  a;\n");
  CHECK(merged(base, "int x;\n", base + "int y;\n") == "int x;\nint y;\n");
  CHECK(merged(base, "int x;\n", "int x;\n" + function("  b;\n")) ==
        "int x;\n<<<<<<< yours\n=======\n" + function("  b;\n") + ">>>>>>> generated\n");
}

TEST_CASE("overloads are kept apart") {
  CHECK(merged("void f(int) { a; }\nvoid f(float) { a; }\n",
               "void f(int) { a; }\nvoid f(float) { a; mine; }\n",
               "void f(char) { a; }\nvoid f(int) { b; }\nvoid f(float) { a; }\n") ==
        "void f(char) { a; }\nvoid f(int) { b; }\nvoid f(float) { a; mine; }\n");
}

TEST_CASE("random changes to different statements all arrive, in any layout") {
  for (unsigned seed = 0; seed < 500; ++seed) {
    std::mt19937 random(seed);
    std::string base;
    std::string yours;
    std::string generated;
    std::string expected;
    for (unsigned i = 0, count = 1 + random() % 40; i < count; ++i) {
      const std::string n = std::to_string(i);
      const auto line = [&](const std::string& name, const std::string& extra) {
        std::string text = "  ";
        return text.append(name).append(n).append(" = g").append(n).append("(x").append(n).append(extra) +=
               ");\n";
      };
      std::string old = line("v", "");
      std::string changed;
      switch (random() % 8) {
        case 0:
          changed = line("v", ", 2");
          break;
        case 1:
          changed.append("  added").append(n).append("();\n").append(old);
          break;
        case 2:
          break;
        case 3:
          changed = old = "  for (;;) {\n" + old.append("  }\n");
          break;
        default:
          changed = old;
      }
      const bool is_yours = random() % 2 == 0;
      base += old;
      yours += is_yours ? changed : old;
      generated += is_yours ? old : changed;
      expected += changed;
    }
    std::string reformatted;
    for (const char c : function(yours)) {
      reformatted += c == '\n' ? "\r\n" : c == ' ' && random() % 4 == 0 ? "\n\t" : std::string(1, c);
    }
    INFO("seed ", seed);
    CHECK(merged(function(base), function(yours), function(generated)) == function(expected));
    CHECK(form(merged(function(base), reformatted, function(generated))) == form(function(expected)));
  }
}

TEST_CASE("whatever both sides do, no statement of yours is lost") {
  for (unsigned seed = 0; seed < 500; ++seed) {
    std::mt19937 random(seed);
    std::vector<std::string> mine;
    const auto file = [&](const std::string& mark) {
      std::string text;
      std::vector<std::string> names{"f", "g", "h", "k"};
      if (!mark.empty() && random() % 3 == 0) std::ranges::shuffle(names, random);
      for (const std::string& name : names) {
        if (!mark.empty() && random() % 6 == 0) continue;
        std::string body;
        for (int i = 0; i < 6; ++i) {
          const unsigned choice = mark.empty() ? 0 : random() % 6;
          const std::string word = mark + name + std::to_string(i);
          if (choice < 4) body.append("  s").append(std::to_string(i % 3)) += "();\n";
          if (choice == 3 || choice == 4)
            body.append(random() % 2 == 0 ? "  // " : "  ").append(word) += ";\n";
          if ((choice == 3 || choice == 4) && mark == "mine") mine.push_back(word);
        }
        text += function(body, name);
      }
      return text;
    };
    const std::string base = file("");
    const std::string yours = file("mine");
    const std::string text = merged(base, yours, file("new"));
    INFO("seed ", seed, "\n", text);
    for (const std::string& word : mine) CHECK(text.find(word) != std::string::npos);
  }
}

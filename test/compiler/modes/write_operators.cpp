// Writes a model that has every expression in the table of operator cases.
#include <fstream>
#include <set>
#include <string>

#include "../../runtime/ops/cases.h"

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::set<std::string> sources;
  for (const auto& cases :
       {op_cases::elementwise_cases(), op_cases::shape_cases(), op_cases::network_cases()}) {
    for (const op_cases::Case& test : cases) sources.insert(test.source);
  }
  std::ofstream out(argv[1]);
  out << "#pragma once\n#include \"cases.h\"\nnamespace op_cases {\nusing namespace ad;\n"
      << "inline constexpr const char* kSources[] = {\n";
  for (const std::string& source : sources) out << '"' << source << "\",\n";
  out << "};\nAD_DIFFERENTIABLE inline Tensor run_case(int which, const Tensor& a, const Tensor& b, "
         "const Tensor& c, const Tensor& d) {\nTensor result;\n";
  int which = 0;
  for (const std::string& source : sources)
    out << "if (which == " << which++ << ") result = " << source
        << ";  // NOLINT(misc-redundant-expression)\n";
  out << "return result;\n}\n"
         "AD_DIFFERENTIABLE inline Tensor energy(int which, const Tensor& a, const Tensor& b, "
         "const Tensor& c, const Tensor& d, AD_CONST const Tensor& weight) {\n"
         "return sum(square(run_case(which, a, b, c, d)) * weight);\n}\n}\n";
  return out.flush() ? 0 : 1;
}

#include "emit/kernels.h"

#include "adtool/ir/kernel.h"
#include "adtool/ir/text.h"

namespace adtool::emit {

using namespace ir;

std::string kernel_bodies(const Output& output, const std::string& name, PrivateFields& private_fields) {
  if (output.kernels.empty()) return "";
  std::string text = "#include <ad/kernel.h>\n\nnamespace {\n";
  std::string names;
  for (const auto& kernel : output.kernels) {
    text += concat("\n// ", kernel->description, ".\nstruct ", kernel->name, " {");
    for (const Function* body : {kernel->forward, kernel->backward}) {
      if (body != nullptr)
        text += "\ntemplate <class T>\nAD_KERNEL static " + print(*body, private_fields, false).definition;
    }
    text += "};\n";
    names += ", " + kernel->name;
  }
  return concat(text, "\n}  // namespace\n\nAD_KERNELS(", name, names, ")\n\n");
}

std::string kernel_launches(const Output& output, PrivateFields& private_fields) {
  std::string text;
  for (const auto& kernel : output.kernels) {
    text += '\n' + print(*kernel->plain, private_fields, false).definition;
    for (const Function* launch : {kernel->launch, kernel->launch_backward}) {
      if (launch != nullptr)
        text += concat("\nAD_FUSION_OF(", kernel->plain->name, ")\n",
                       print(*launch, private_fields, false).definition);
    }
  }
  return text;
}

}  // namespace adtool::emit

// Writes every variant's inputs, result and gradients for check_pytorch.py: a line of JSON, then the tensors'
// elements as doubles.
//
//   export_op_cases DTYPE
#include <cstdio>
#include <iostream>

#include "variants.h"

namespace {

using namespace op_cases;

std::string json_string(const std::string& text) {
  std::string quoted = "\"";
  for (const char letter : text) quoted += letter == '"' ? '\'' : letter;
  return quoted + '"';
}

void export_variant(const Variant& variant) {
  if (*variant.test->pytorch == '\0') return;
  const Tensors inputs = variant.inputs();
  std::map<std::string, Tensor> tensors;
  Tensors adjoints;
  std::string error;
  try {
    tensors["result"] = variant.run(inputs);
    ad::synchronize();
  } catch (const ad::Error& refusal) {
    error = refusal.what();
  }
  if (error.empty()) {
    tensors["seed"] = variant.seed_for(tensors["result"]);
    variant.differentiate(inputs, tensors["seed"], adjoints);
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::string name(1, "abcd"[i]);
    tensors[name] = inputs[i];
    tensors["d_" + name] = adjoints[i];
  }
  std::erase_if(tensors, [](const auto& entry) { return !entry.second.defined(); });

  std::string header = "{\"name\":" + json_string(variant.name()) +
                       ",\"pytorch\":" + json_string(variant.test->pytorch) +
                       ",\"error\":" + json_string(error) +
                       ",\"is_empty\":" + (variant.is_empty ? "1" : "0") + ",\"tensors\":[";
  for (const auto& [name, x] : tensors) {
    header +=
        '[' + json_string(name) + ',' + json_string(name_of(x.dtype())) + ',' + to_string(x.shape()) + "],";
  }
  header.back() = ']';
  std::puts((header + '}').c_str());
  for (const auto& [name, x] : tensors) {
    const std::vector<double> values = ad::to_vector(x);
    if (!values.empty()) std::fwrite(values.data(), sizeof(double), values.size(), stdout);
  }
}

}  // namespace

int main(int argc, char** argv) {
  for (const ad::DType dtype : {ad::kFloat16, ad::kBFloat16, ad::kFloat32, ad::kFloat64}) {
    if (argc != 2 || argv[1] != std::string(name_of(dtype))) continue;
    use_test_device();
    ad::set_default_dtype(dtype);
    for_each_variant([](const Variant& variant) {
      try {
        export_variant(variant);
      } catch (const ad::Error& error) {
        std::cerr << variant.name() << ": " << error.what() << '\n';
        std::exit(1);
      }
    });
    return 0;
  }
  std::cerr << "usage: export_op_cases float16|bfloat16|float32|float64\n";
  return 2;
}

// Linked into the check that `adtool verify` builds, with --wrap=main. It switches on the mutant that MUTANT
// names, and adds two judges that share no code with the verifier:
//
//   check equivalent                    exits with 0 if the mutant computes what the unedited code does
//   check allclose DTYPE RTOL ATOL      exits with 0 if one gradient is close to the tape's
//
// For allclose a mutant runs without the right edits, whose rounding alone could give it away.
#include <ad/ad.h>
#include <ad/tape.h>

#include <cmath>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <string>
#include <vector>

#include MODEL_HEADER

namespace {

using ad::Tensor;
using MODEL::Model;
using Tensors = std::vector<Tensor>;

int active_mutant = 0;
bool with_right_edits = true;

Tensors flattened(const Tensor& result, Model w, Model d_w) {
  Tensors all{result};
  ad::for_each_parameter([&](const std::string&, const Tensor& x,
                             const Tensor& d_x) { all.push_back(d_x.defined() ? d_x : zeros_like(x)); },
                         w, d_w);
  return all;
}

auto example() {
  ad::manual_seed(0);
  return MODEL::loss_example();
}

// Through each entry point, with and without starting adjoints, and with some targets ignored.
Tensors all_results() {
  auto [w, x, y] = example();
  if (!y.is_floating_point()) y = where(ad::rand(y.shape()) < 0.25, ad::full({}, -100, y.options()), y);
  Tensors all;
  for (const bool has_seed : {false, true}) {
    for (const bool has_start : {false, true}) {
      Model d_w = has_start ? std::get<0>(example()) : Model();
      const Tensor result =
          has_seed ? MODEL::loss_vjp(w, x, y, ad::full({}, -0.7), d_w) : MODEL::loss_grad(w, x, y, d_w);
      for (const Tensor& each : flattened(result, w, d_w)) all.push_back(each);
    }
  }
  return all;
}

bool are_close(const Tensors& actual, const Tensors& expected, double rtol, double atol) {
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (actual[i].shape() != expected[i].shape() || actual[i].dtype() != expected[i].dtype()) return false;
    const std::vector<double> a = ad::to_vector<double>(actual[i]);
    const std::vector<double> b = ad::to_vector<double>(expected[i]);
    for (std::size_t j = 0; j < b.size(); ++j) {
      if (!(std::abs(a[j] - b[j]) <= atol + rtol * std::abs(b[j]))) return false;
    }
  }
  return true;
}

bool is_equivalent() {
  ad::set_default_dtype(ad::kFloat64);
  const Tensors mutated = all_results();
  active_mutant = 0;
  with_right_edits = false;
  return are_close(mutated, all_results(), 1e-11, 1e-13);
}

bool is_close_to_tape(const std::string& dtype, double rtol, double atol) {
  ad::set_default_dtype(dtype == "bfloat16" ? ad::kBFloat16 : ad::kFloat32);
  with_right_edits = false;
  auto [w, x, y] = example();
  Model d_w;
  const Tensor result = MODEL::loss_grad(w, x, y, d_w);
  Model taped;
  ad::Tape tape;
  tape.watch(w, taped);
  const Tensor expected = MODEL::loss(w, x, y);
  tape.backward(expected);
  return are_close(flattened(result, w, d_w), flattened(expected, w, taped), rtol, atol);
}

}  // namespace

bool is_mutant(int number) {
  return number == active_mutant;
}

bool has_right_edits() {
  return with_right_edits;
}

int check_main(int argc, char** argv) asm("__real_main");
int driver_main(int argc, char** argv) asm("__wrap_main");

int driver_main(int argc, char** argv) {
  // adtool deletes the program after one run.
  if (const char* copy = std::getenv("KEEP_CHECK_AS")) std::filesystem::copy_file("/proc/self/exe", copy);
  if (const char* number = std::getenv("MUTANT")) active_mutant = std::stoi(number);
  const std::vector<std::string> words(argv + 1, argv + argc);
  try {
    if (words.size() == 1 && words[0] == "equivalent") return is_equivalent() ? 0 : 1;
    if (words.size() == 4 && words[0] == "allclose") {
      return is_close_to_tape(words[1], std::stod(words[2]), std::stod(words[3])) ? 0 : 1;
    }
  } catch (const std::exception&) {
    return 1;
  }
  return check_main(argc, argv);
}

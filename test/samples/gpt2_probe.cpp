// Saves the trainer's tokens for a text and, given a length, its loss and gradient on the first two rows.
// usage: gpt2_probe FOLDER TEXT OUT [LENGTH float32|float64]
#include <ad/safetensors.h>

#include "checkpoint.h"
#include "gpt2.ad.h"
#include "text.h"

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  const gpt2::Description description = gpt2::read_description(argv[1]);
  const ad::Tensor tokens = ad::tensor(gpt2::tokenize(description.vocabulary, gpt2::read_text(argv[2])));
  ad::StateDict out{{"tokens", tokens}};
  if (argc == 6) {
    if (argv[5] == std::string("float64")) ad::set_default_dtype(ad::kFloat64);
    const int length = std::stoi(argv[4]);
    const ad::Tensor rows = reshape(narrow(tokens, 0, 0, 2 * length), {2, length});
    const gpt2::Model model = gpt2::load_weights(argv[1], description.config);
    gpt2::Model d_model;
    out["loss"] = loss_grad(model, slice(rows, 1, 0, -1), slice(rows, 1, 1), d_model);
    out.merge(to_transformers(d_model));
  }
  ad::save_safetensors(argv[3], out);
}

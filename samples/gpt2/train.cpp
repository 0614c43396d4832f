// Fine-tunes GPT-2 on a text file with the generated backward pass.
#include <ad/optim.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>

#include "checkpoint.h"
#include "download.h"
#include "gpt2.ad.h"
#include "options.h"
#include "text.h"

namespace gpt2 {
namespace {

using Tokens = std::vector<std::int32_t>;
using Clock = std::chrono::steady_clock;

struct Batch {
  Tensor tokens, targets;
};

// Windows at random places in the text. Each token's target is the one after it.
Batch draw_batch(const Tokens& text, const Options& options, std::mt19937_64& random) {
  Tokens tokens, targets;
  for (int row = 0; row < options.batch; ++row) {
    const std::int32_t* window = text.data() + random() % (text.size() - options.length);
    tokens.insert(tokens.end(), window, window + options.length);
    targets.insert(targets.end(), window + 1, window + 1 + options.length);
  }
  const ad::Shape shape{options.batch, options.length};
  return {ad::tensor(tokens, shape), ad::tensor(targets, shape)};
}

double require_finite(const Tensor& loss, int step) {
  const double value = loss.item();
  if (std::isfinite(value)) return value;
  throw std::runtime_error("the loss is " + std::to_string(value) + " at step " + std::to_string(step) +
                           ", so nothing is saved; try a lower --learning-rate");
}

void train(Model& model, const Tokens& text, const Options& options) {
  std::mt19937_64 random(options.seed);
  const Batch probe = draw_batch(text, options, random);
  const double before = require_finite(loss(model, probe.tokens, probe.targets), 0);

  ad::AdamW optimizer({.learning_rate = options.learning_rate});
  const int report_every = std::clamp(options.steps / 20, 1, 100);
  Tensor loss_sum = ad::zeros({}, ad::kFloat32);
  int reported = 0;
  Clock::time_point start = Clock::now();
  for (int step = 1; step <= options.steps; ++step) {
    const Batch batch = draw_batch(text, options, random);
    Model d_model;
    loss_sum += loss_grad(model, batch.tokens, batch.targets, d_model);
    optimizer.step(model, d_model);

    // Reading the loss waits for the device, so it happens only for a report.
    if (step % report_every != 0 && step != options.steps) continue;
    const double steps = step - reported;
    const double mean_loss = require_finite(loss_sum, step) / steps;
    const std::chrono::duration<double> elapsed = Clock::now() - start;
    std::printf("step %5d/%d   loss %7.4f   %8.0f tokens/s\n", step, options.steps, mean_loss,
                steps * options.batch * options.length / elapsed.count());
    loss_sum = zeros_like(loss_sum);
    reported = step;
    start = Clock::now();
  }

  const double after = require_finite(loss(model, probe.tokens, probe.targets), options.steps);
  std::printf("loss on one fixed batch of the text: %.4f before, %.4f after\n", before, after);
}

Description small_description() {
  Vocabulary vocabulary = byte_vocabulary();
  const int size = static_cast<int>(vocabulary.ids.size());
  return {{.vocabulary = size, .positions = 256, .width = 128, .heads = 4, .layers = 2},
          std::move(vocabulary)};
}

void run(const Options& options) {
  if (!is_available(options.device))
    throw std::runtime_error("there is no CUDA device, or no CUDA in this build");
  ad::set_default_device(options.device);
  ad::set_default_dtype(options.dtype);
  ad::manual_seed(options.seed);

  // Whatever can be refused comes before the download and the training.
  const std::string text = read_text(options.text);
  prepare_checkpoint(options.out);
  const std::filesystem::path folder =
      options.random || !options.model.empty() ? options.model : download_published_model();
  const Description description = options.random ? small_description() : read_description(folder);
  if (options.length > description.config.positions) {
    throw UsageError("--length is " + std::to_string(options.length) + ", but the model takes at most " +
                     std::to_string(description.config.positions) + " tokens");
  }
  const Tokens tokens = tokenize(description.vocabulary, text);
  if (std::ssize(tokens) <= options.length) {
    throw std::runtime_error("'" + options.text.string() + "' has " + std::to_string(tokens.size()) +
                             " tokens, but --length " + std::to_string(options.length) + " needs at least " +
                             std::to_string(options.length + 1));
  }

  Model model = options.random ? random_model(description.config) : load_weights(folder, description.config);
  double parameters = 0;
  ad::for_each_parameter([&](const std::string&, const Tensor& tensor) { parameters += tensor.numel(); },
                         model);
  std::printf("model: %s\n", options.random ? "random weights" : folder.c_str());
  std::printf("%.1f million parameters in %s on %s; %zu tokens of text\n", parameters / 1e6,
              name_of(options.dtype), name_of(options.device), tokens.size());

  train(model, tokens, options);
  save_checkpoint(options.out, description, model);
  std::printf("saved %s\n", options.out.c_str());
}

}  // namespace
}  // namespace gpt2

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    const gpt2::Options options = gpt2::parse_options({argv + 1, argv + argc});
    if (options.help) {
      std::fputs(gpt2::kUsage, stdout);
    } else {
      gpt2::run(options);
    }
    return 0;
  } catch (const gpt2::UsageError& error) {
    std::fprintf(stderr, "error: %s\nSee train_gpt2 --help.\n", error.what());
    return 2;
  } catch (const gpt2::DownloadError& error) {
    std::fprintf(stderr, "error: %s\nGive a model folder with --model, or start afresh with --random.\n",
                 error.what());
    return 3;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}

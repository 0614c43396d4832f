// The program that follows each tensor through a step, for `adtool explain --memory`.
#include <map>
#include <stdexcept>
#include <thread>

#include <nlohmann/json.hpp>

#include "tensor/observer.h"
#include "verify/structure/source_lines.h"
#include "workload.h"

namespace ad::detail::bench {
namespace {

using Json = nlohmann::json;
using verify::structure::Stack;

std::size_t bytes_of(const Spec& spec) {
  return static_cast<std::size_t>(spec.shape.numel()) * element_size(spec.dtype);
}

class MemoryWatch final : public Observer {
 public:
  void entered(const char* name) override {
    if (!is_own_thread()) return;
    operators_.push_back({name, live_bytes_});
    stacks_.push_back(verify::structure::current_stack());
  }

  void allocating(const TensorBody& storage) override {
    if (!is_own_thread() || operators_.empty()) return;
    live_[&storage] = {storage.spec, operators_.size() - 1};
    live_bytes_ += bytes_of(storage.spec);
    operators_.back().peak = std::max(operators_.back().peak, live_bytes_);
  }

  void freeing(const TensorBody& storage) noexcept override {
    if (is_own_thread() && live_.erase(&storage) > 0) live_bytes_ -= bytes_of(storage.spec);
  }

  void turn() {
    forward_operators_ = operators_.size();
    saved_ = live_;
  }

  [[nodiscard]] Json report() const {
    Json json{
        {"forward_operators", forward_operators_}, {"operators", Json::array()}, {"saved", Json::array()}};
    const std::vector<std::vector<verify::SourceLine>> lines = verify::structure::source_lines(stacks_);
    for (std::size_t i = 0; i < operators_.size(); ++i) {
      const auto in_model = std::ranges::find_if(lines[i], [](const verify::SourceLine& line) {
        return !line.file.ends_with(".ad.cpp") && !line.file.ends_with(".ad.h");
      });
      const verify::SourceLine place = in_model != lines[i].end() ? *in_model : verify::SourceLine{};
      json["operators"].push_back({{"name", operators_[i].name},
                                   {"bytes", operators_[i].peak},
                                   {"file", place.file},
                                   {"line", place.line}});
    }
    for (const auto& [body, storage] : saved_) {
      json["saved"].push_back(
          {{"operator", storage.maker},
           {"type", std::string(name_of(storage.spec.dtype)) + to_string(storage.spec.shape)},
           {"bytes", bytes_of(storage.spec)}});
    }
    return json;
  }

 private:
  struct Operator {
    const char* name;
    std::size_t peak;
  };

  struct Storage {
    Spec spec;
    std::size_t maker;
  };

  [[nodiscard]] bool is_own_thread() const { return std::this_thread::get_id() == thread_; }

  std::thread::id thread_ = std::this_thread::get_id();
  std::vector<Operator> operators_;
  std::vector<Stack> stacks_;
  std::map<const TensorBody*, Storage> live_, saved_;
  std::size_t live_bytes_ = 0, forward_operators_ = 0;
};

Json trace_example(const verify::Example& example, const Options& options, const Setting& setting) {
  const Workload workload(example, setting, options);
  const std::unique_ptr<verify::Call> call =
      workload.subject().load(verify::make_trials(workload.subject()).front());
  call->empty_adjoint_vectors();
  if (!call->has_backward()) return nullptr;
  MemoryWatch watch;
  call->run_in_halves([&] { watch.turn(); });
  Json json = watch.report();
  json["title"] = std::string(example.function) + " on " + example.name + "(), " +
                  (workload.is_on_cuda() ? "cuda" : "cpu");
  return json;
}

Outcome trace_examples(const Options& options, const Setting& setting) {
  Json steps = Json::array();
  for (const verify::Example& example : setting.examples) {
    if (Json step = trace_example(example, options, setting); !step.is_null())
      steps.push_back(std::move(step));
  }
  return {steps.dump(-1, ' ', false, Json::error_handler_t::replace)};
}

}  // namespace

int run_memory_trace(int argc, const char* const* argv, const Setting& setting) {
  return run_program(argc, argv, setting, trace_examples);
}

}  // namespace ad::detail::bench

// The main function of the program that runs a model on the scalar tape.
#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "ad/detail/scalar/scalar.h"
#include "rounding_error.h"
#include "tape_messages.h"

namespace ad::detail::verify {
namespace {

constexpr int kNoisySweeps = 8;
constexpr std::array kNudges{1, -1, 2, -2};

// Makes the element an input of the tape.
template <class T>
void watch(void* element) {
  static_cast<scalar::Scalar<T>*>(element)->watch();
}

std::vector<scalar::Node> nodes_of(const Leaf& leaf) {
  if (!leaf.taped) throw std::runtime_error("'" + leaf.name + "' is declared in a system header");
  std::vector<scalar::Node> nodes;
  nodes.reserve(leaf.elements.size());
  for (const void* element : leaf.elements) {
    nodes.push_back(leaf.kind == Leaf::Kind::kFloat
                        ? static_cast<const scalar::Scalar<float>*>(element)->node
                        : static_cast<const scalar::Scalar<double>*>(element)->node);
  }
  return nodes;
}

// One run of the reference, which fills the tape.
class Recording {
 public:
  // Every input is that many roundings away from the request's.
  Recording(const Example& example, const TapeRequest& request, int nudge) {
    scalar::tape.clear();
    InputMaker maker(request.recipe);
    std::unique_ptr<Call> call = example.make != nullptr ? example.make() : example.make_up(maker);
    const LeafAccess access(nullptr);
    for (const Leaf& input : call->leaves(Part::kArguments)) {
      const auto given = request.inputs.find(input.name);
      if (given == request.inputs.end()) continue;
      Values values = given->second;
      for (double& value : values) value *= 1 + nudge * access.layout(input).epsilon;
      access.write(input, values);
      if (input.taped) {
        for (void* element : input.elements)
          (input.kind == Leaf::Kind::kFloat ? watch<float> : watch<double>)(element);
      }
      inputs_[input.name] = nodes_of(input);
    }

    call->run(Entry::kReference);
    const Results results(std::move(call), false);
    for (const auto& [name, seed] : request.seeds) {
      const Leaf* output = results.find(name);
      if (output == nullptr || output->elements.size() != seed.size())
        throw std::runtime_error("'" + name + "' has another shape");
      outputs_[name] = access.read(*output);
      const std::vector<scalar::Node> nodes = nodes_of(*output);
      for (std::size_t i = 0; i < nodes.size(); ++i) seeds_.push_back({nodes[i], seed[i]});
    }
  }

  [[nodiscard]] const NamedValues& outputs() const { return outputs_; }

  // Each input's adjoint starts at its value in `starts`, which is taken away again, since a sum rounds more
  // coarsely for it.
  [[nodiscard]] NamedValues gradients(std::uint64_t noise = 0,
                                      std::map<std::string, double> starts = {}) const {
    std::vector<scalar::Seed> seeds = seeds_;
    for (const auto& [name, start] : starts) {
      for (const scalar::Node node : inputs_.at(name)) seeds.push_back({node, start});
    }
    const std::vector<long double> adjoints = scalar::tape.adjoints(seeds, noise);
    NamedValues gradients;
    for (const auto& [name, nodes] : inputs_) {
      Values& gradient = gradients[name];
      const double start = starts[name];
      for (const scalar::Node node : nodes) gradient.push_back(static_cast<double>(adjoints[node] - start));
    }
    return gradients;
  }

 private:
  std::map<std::string, std::vector<scalar::Node>> inputs_;
  NamedValues outputs_;
  std::vector<scalar::Seed> seeds_;
};

TapeAnswer answer_to(const Example& example, const TapeRequest& request) {
  const Recording recording(example, request, 0);
  TapeAnswer answer{"", recording.outputs(),    recording.gradients(),
                    {}, scalar::tape.epsilon(), scalar::tape.has_stops()};
  std::map<std::string, double> sizes;
  for (const auto& [name, gradient] : answer.gradients) sizes[name] = largest_finite_magnitude(gradient);

  const auto allow_for = [&](const NamedValues& gradients, double largest_share) {
    for (const auto& [name, gradient] : gradients) {
      const double move = distance(gradient, answer.gradients[name]).size;
      double& error = answer.errors[name];
      if (!(move > largest_share * sizes[name])) error = std::max(error, move);
    }
  };
  for (int i = 1; i <= kNoisySweeps; ++i) allow_for(recording.gradients(i, sizes), HUGE_VAL);
  // A gradient that loses half its digits has more likely taken another branch, which must excuse no error.
  for (const int nudge : kNudges)
    allow_for(Recording(example, request, nudge).gradients(), std::sqrt(answer.epsilon));
  return answer;
}

}  // namespace

int serve_tape(int argc, const char* const* argv, const std::vector<Example>& examples) {
  std::FILE* file = argc == 2 ? fdopen(std::atoi(argv[1]), "r+b") : nullptr;
  if (file == nullptr) {
    std::fputs("error: this program is a part of adtool_check; run that\n", stderr);
    return 2;
  }
  TapeAnswer answer;
  try {
    const TapeRequest request = read_request(file);
    answer = answer_to(examples.at(request.example), request);
  } catch (const std::exception& error) {
    answer.failure = error.what();
  }
  write_message(file, std::move(answer));
  return 0;
}

}  // namespace ad::detail::verify

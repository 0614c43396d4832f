#include "importer/model_text.h"

#include <algorithm>
#include <span>

#include "adtool/ir/text.h"
#include "importer/function_text.h"
#include "importer/helpers.h"
#include "importer/names.h"
#include "importer/operators.h"

namespace adtool::importer {
namespace {

constexpr int kMostDimensions = 8;

using Values = std::vector<const Value*>;

// The nodes [first, end), whose modules are the same down to `depth`.
struct Stretch {
  std::size_t first, end, depth;
};

std::string last_part(const std::string& path) {
  return path.substr(path.rfind('.') + 1);
}

class Writer {
 public:
  Writer(Program& program, const std::string& name_space)
      : program_(program), name_space_(name_space), tree_(program, name_space), taken_(tree_.type_names()) {
    taken_.insert({"w", "i", "layer", "seed", "device", "result", "saved", "loss", "forward", "check_inputs",
                   name_space});
    for (std::size_t i = 0; i < kMostDimensions; ++i) taken_.insert(size_parameter(i));
    // No variable may hide a function, also one that is written after it.
    for (const Node* node : program.nodes) {
      for (const Frame& frame : node->stack) reserved_.insert(function_name(frame));
    }
  }

  std::string run() {
    const Values& outputs = program_.outputs;
    const bool has_loss = outputs[0]->rank() == 0 && outputs[0]->dtype->is_real;
    if (!program_.inputs.empty()) write_check();
    if (has_loss) write_top("loss", {outputs[0]}, true);
    if (!has_loss || outputs.size() > 1) write_top("forward", outputs, !has_loss);
    return "// Imported from PyTorch by adtool. The weights in model.safetensors have the names of these "
           "fields.\n#pragma once\n\n"
           "#include <ad/ad.h>\n\n#include <algorithm>\n#include <array>\n#include <cmath>\n#include "
           "<cstdint>\n#include <vector>\n\nnamespace " +
           name_space_ + " {\n\nusing ad::Tensor;\n\n" + tree_.definitions() + helper_definitions(helpers_) +
           functions_ + "}  // namespace " + name_space_ + '\n';
  }

 private:
  [[nodiscard]] std::string function_name(const Frame& frame) const {
    const std::string name = snake_case(frame.type);
    const bool is_taken = is_called(name) || name.size() < 3 || name == "layer" || name == "loss" ||
                          name == "forward" || name == name_space_;
    return is_taken ? name + (name.ends_with('_') ? "module" : "_module") : name;
  }

  [[nodiscard]] FunctionText text_for(const Entry* own, bool has_names) const {
    std::set<std::string> taken = taken_;
    taken.insert(reserved_.begin(), reserved_.end());
    return {tree_, own, std::move(taken), has_names ? &nouns_ : nullptr};
  }

  // The result of a module is named after the attribute that holds it.
  void name_after(const Frame& frame, std::size_t value) {
    const std::string key = last_part(frame.path);
    nouns_[value] = is_identifier(key) && key.size() > 1 ? snake_case(key) : "hidden";
  }

  Statement statement_for(const Node& node, Scope& scope) {
    Statement statement;
    const Operator* known = find_operator(node.op);
    for (const Value* result : node.results) {
      if (!statement.results.empty() && (known == nullptr || !known->gives_all)) break;
      statement.results.push_back(result->id);
      nouns_[result->id] = known != nullptr ? known->noun + (known->noun[0] == '-' ? 1 : 0) : "";
    }
    try {
      if (known == nullptr || node.results.empty() != (node.op == "update")) throw Unsupported{""};
      for (std::size_t i = 0; i < node.results.size(); ++i) {
        if (i >= statement.results.size() && last_uses_.contains(node.results[i]))
          throw Unsupported{" with more than its first result"};
        if (node.results[i]->dtype->name == nullptr || node.results[i]->rank() > kMostDimensions)
          throw Unsupported{" with over 8 dimensions, or on a type other than floats, int32, int64 and bool"};
      }
      Call call(node, scope);
      statement.code = known->spell(call);
      call.require_all_used();
      statement.is_minor = known->noun[0] == '-';
      // A part that it plays here says more of a value than how it was made.
      for (const char* part : {"query", "key", "value", "target", "indices"}) {
        const Value* operand = node.op != "update" ? node.tensor(part) : nullptr;
        if (operand != nullptr && operand->producer != nullptr &&
            operand->producer->stack.size() <= node.stack.size())
          nouns_[operand->id] = part;
      }
    } catch (const Unsupported& obstacle) {
      program_.obstacles.add(node.shown + obstacle.what, node.stack);
      statement.code.text = "?";
    }
    for (std::size_t i = 0; i < statement.results.size(); ++i) scope.define(node.results[i]);
    return statement;
  }

  Block body_of(const Stretch& stretch, Scope& scope) {
    Block block;
    for (std::size_t i = stretch.first; i < stretch.end;) {
      const std::vector<Frame>& stack = nodes_[i]->stack;
      Stretch inner{i, end_of_call(i, stretch.end, stretch.depth), stretch.depth + 1};
      // A module that only calls another needs no function, and neither does one operator.
      while (inner.end > i + 1 && end_of_call(i, inner.end, inner.depth) == inner.end) ++inner.depth;
      block.push_back(inner.end > i + 1 ? call_of(inner, scope) : statement_for(*nodes_[i], scope));
      if (stack.size() > stretch.depth && block.back().results.size() == 1)
        name_after(stack[stretch.depth], block.back().results[0]);
      i = inner.end;
    }
    return block;
  }

  [[nodiscard]] std::size_t end_of_call(std::size_t first, std::size_t limit, std::size_t depth) const {
    const std::vector<Frame>& stack = nodes_[first]->stack;
    std::size_t end = first + 1;
    while (end < limit && stack.size() > depth && nodes_[end]->stack.size() > depth &&
           nodes_[end]->stack[depth].call == stack[depth].call)
      ++end;
    return end;
  }

  static void finish(Block& block, const Values& results, const Scope& scope, const ModuleTree& tree) {
    std::vector<std::string> names;
    for (const Value* result : results) names.push_back(scope.tensor(result));
    if (!results.empty())
      block.push_back(
          {.code = {results.size() == 1 ? names[0] : '{' + listed(names) + '}'}, .is_return = true});
    roll_loops(tree, block);
    nest_expressions(block);
  }

  // Returns the function's name, and whether it takes its module's struct.
  std::pair<std::string, bool> define(const Frame& frame, const Values& inputs, std::size_t result_count,
                                      const Scope& scope, const Block& body) {
    const Entry* own = tree_.find(frame.path);
    bool takes_weights = false;
    const auto print = [&](bool has_names) {
      FunctionText text = text_for(own, has_names);
      text.writes_weights = scope.writes_weights;
      std::vector<std::string> parameters;
      const auto first_real = std::ranges::find_if(
          inputs, [](const Value* each) { return each->dtype->is_real && !each->is_weight; });
      for (const Value* input : inputs) {
        const std::string noun = first_real != inputs.end() && input == *first_real ? "x"
                                 : input->dtype == bool_dtype()                     ? "mask"
                                 : input->producer != nullptr                       ? nouns_.at(input->id)
                                                              : snake_case(last_part(input->name));
        parameters.push_back("const Tensor& " + text.declare(input->id, noun));
      }
      for (std::size_t i = 0; i < scope.wanted_sizes.size(); ++i)
        parameters.push_back("std::int64_t " + size_parameter(i));
      if (scope.wants_device) parameters.emplace_back("ad::Device device");
      if (scope.wants_seed) parameters.emplace_back("std::uint64_t& seed");
      const std::string statements = text.print(body);
      takes_weights = text.uses_weights();
      if (takes_weights) parameters.insert(parameters.begin(), text.reference_to(*own) + " w");
      return '(' + listed(parameters) + ") {\n" + statements + "}\n\n";
    };
    std::string& name = known_[function_name(frame) + print(false)];
    if (name.empty()) {
      name = claim(taken_, function_name(frame));
      const std::string type = result_count == 0 ? "void"
                               : result_count == 1
                                   ? "Tensor"
                                   : "std::array<Tensor, " + std::to_string(result_count) + '>';
      functions_ += "inline " + type + ' ' + name + print(true);
    }
    return {name, takes_weights};
  }

  Statement call_of(const Stretch& stretch, Scope& caller) {
    const Frame& frame = nodes_[stretch.first]->stack[stretch.depth - 1];
    Scope scope(tree_, tree_.find(frame.path), false, helpers_);
    Values inputs;
    Values results;
    std::set<const Value*> known;
    for (const Node* node : std::span(nodes_).subspan(stretch.first, stretch.end - stretch.first)) {
      for (const Value* operand : node->operands()) {
        if (scope.entry_of(operand) == nullptr && known.insert(operand).second)
          scope.define(inputs.emplace_back(operand));
      }
      for (const Value* result : node->results) {
        known.insert(result);
        if (last_uses_.contains(result) && last_uses_.at(result) >= stretch.end) results.push_back(result);
      }
    }
    Block body = body_of(stretch, scope);
    Statement call;
    if (program_.obstacles.is_empty()) {
      finish(body, results, scope, tree_);
      call.code.text =
          call_text(frame, define(frame, inputs, results.size(), scope, body), inputs, scope, caller);
    }
    for (const Value* result : results) {
      call.results.push_back(result->id);
      caller.define(result);
    }
    return call;
  }

  std::string call_text(const Frame& frame, const std::pair<std::string, bool>& function,
                        const Values& inputs, const Scope& scope, Scope& caller) {
    std::vector<std::string> arguments;
    if (function.second)
      arguments.push_back(Reference{Reference::Kind::kEntry, tree_.find(frame.path)->id}.text());
    for (const Value* input : inputs) arguments.push_back(caller.tensor(input));
    try {
      for (const Size& size : scope.wanted_sizes) arguments.push_back(caller.size(size).text);
    } catch (const Unsupported& obstacle) {
      program_.obstacles.add("a module" + obstacle.what, {frame});
    }
    caller.writes_weights = caller.writes_weights || scope.writes_weights;
    if (scope.wants_device) arguments.push_back(caller.device());
    if (scope.wants_seed) arguments.push_back(caller.seed());
    return function.first + '(' + listed(arguments) + ')';
  }

  std::vector<std::string> input_parameters(FunctionText& text, bool marks) const {
    std::vector<std::string> parameters;
    parameters.reserve(program_.inputs.size());
    for (const Value* input : program_.inputs) {
      parameters.push_back((marks && !input->requires_grad ? "AD_CONST const Tensor& " : "const Tensor& ") +
                           text.declare(input->id, identifier(input->name)));
    }
    return parameters;
  }

  // The graph holds only for the sizes that it was exported for.
  void write_check() {
    Scope scope(tree_, nullptr, true, helpers_);
    FunctionText text = text_for(nullptr, true);
    const std::string head =
        "AD_CONST inline void check_inputs(" + listed(input_parameters(text, false)) + ") {\n";
    Block block;
    for (const Value* input : program_.inputs) {
      if (input->dtype->name == nullptr || input->rank() > kMostDimensions)
        program_.obstacles.add("the type or the rank of '" + input->name + "'", {});
      const std::string name = scope.tensor(input, Level::kName);
      std::string tests = name + ".dim() != " + std::to_string(input->rank());
      for (int i = 0; i < input->rank(); ++i) {
        const Size& size = input->sizes[i];
        const std::string actual = " || " + name + ".size(" + std::to_string(i) + ')';
        try {
          tests += actual + " != " + scope.size(size).text;
        } catch (const Unsupported&) {
          // PyTorch traces with sizes from 2, and lets smaller ones through.
          const Program::Range& range = program_.ranges[size.key];
          if (range.least > 2) tests += actual + " < " + std::to_string(range.least);
          if (range.most) tests += actual + " > " + std::to_string(*range.most);
        }
      }
      block.push_back({.code = {"if (" + tests + ") throw ad::Error(" +
                                ir::string_literal(identifier(input->name) +
                                                   " has a shape that the model was not exported for") +
                                ')'}});
      scope.define(input);
    }
    add_guards(block, scope);
    functions_ += head + text.print(block) + "}\n\n";
  }

  void add_guards(Block& block, Scope& scope) {
    const auto warn = [&](const std::string& text) {
      program_.warnings.insert("the model holds only under a condition that it will not test: " + text);
    };
    std::set<std::string> seen;
    for (const auto& [text, condition] : program_.guards) {
      if (!condition) {
        warn(text);
        continue;
      }
      const Sizes& sides = condition->parts;
      const bool always_holds =
          condition->head == "Equality" && !sides.empty() && sides.front() == sides.back();
      if (always_holds || !seen.insert(condition->key).second) continue;
      try {
        block.push_back({.code = {"if (!(" + scope.size(*condition).text +
                                  R"()) throw ad::Error("the model was not exported for these sizes"))"}});
      } catch (const Unsupported&) {
        warn(text);
      }
    }
  }

  void write_top(const std::string& name, const Values& outputs, bool is_marked) {
    nodes_ = needed(program_.nodes, outputs);
    last_uses_.clear();
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      for (const Value* operand : nodes_[i]->operands()) last_uses_[operand] = i;
    }
    for (const Value* output : outputs) last_uses_[output] = nodes_.size();
    const Entry* own = tree_.find("");
    Scope scope(tree_, own, true, helpers_);
    std::vector<std::string> inputs;
    for (const Value* input : program_.inputs) {
      scope.define(input);
      inputs.push_back(scope.tensor(input));
    }
    Block body = body_of({0, nodes_.size(), 0}, scope);
    if (!program_.obstacles.is_empty()) return;
    finish(body, outputs, scope, tree_);
    // Each dropout takes the next number, and those of two steps must not meet.
    if (scope.wants_seed) body.insert(body.begin(), {.code = {"seed <<= 20"}});
    if (!inputs.empty()) body.insert(body.begin(), {.code = {"check_inputs(" + listed(inputs) + ')'}});
    FunctionText text = text_for(own, true);
    text.writes_weights = scope.writes_weights;
    std::vector<std::string> parameters = input_parameters(text, true);
    const std::string statements = text.print(body);
    if (own != nullptr)
      parameters.insert(parameters.begin(),
                        (text.uses_weights() ? "" : "[[maybe_unused]] ") + text.reference_to(*own) + " w");
    if (scope.wants_seed) parameters.emplace_back("std::uint64_t seed");
    if (outputs.size() > 1) {
      std::set<std::string> taken;
      std::vector<std::string> fields;
      fields.reserve(outputs.size());
      for (const std::string& each : program_.output_names) fields.push_back(claim(taken, identifier(each)));
      functions_ += "struct Output {\nTensor " + listed(fields) + ";\n};\n\n";
    }
    functions_ += (is_marked ? "AD_DIFFERENTIABLE inline " : "inline ") +
                  ((outputs.size() > 1 ? "Output " : "Tensor ") + name) + '(' + listed(parameters) + ") {\n" +
                  statements + "}\n\n";
  }

  Program& program_;
  std::string name_space_;
  ModuleTree tree_;
  std::set<std::string> taken_, reserved_, helpers_;
  std::map<std::size_t, std::string> nouns_;
  std::map<std::string, std::string> known_;  // the functions' names, by their text
  std::string functions_;

  // Of the top function that is being written.
  std::vector<const Node*> nodes_;
  std::map<const Value*, std::size_t> last_uses_;
};

}  // namespace

std::string model_text(Program& program, const std::string& name_space) {
  return program.outputs.empty() ? "" : Writer(program, name_space).run();
}

}  // namespace adtool::importer

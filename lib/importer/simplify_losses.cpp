// Moves the flattening of logits before their product, so that the optimiser can fuse that with the loss.
#include <algorithm>
#include <set>

#include "importer/program.h"

namespace adtool::importer {

namespace {

// The product, if `flat` only joins the rows of its result, in the same module or in one around it.
const Node* flattened_product(const Node* flat) {
  if (flat == nullptr || flat->op != "reshape") return nullptr;
  const Value* logits = flat->tensor("self");
  const Node* product = logits->producer;
  const bool fits = product != nullptr && product->op == "linear" && logits->rank() > 2 &&
                    flat->results[0]->rank() == 2 && flat->results[0]->sizes[1] == logits->sizes.back() &&
                    std::ranges::mismatch(flat->stack, product->stack, {}, &Frame::call, &Frame::call).in1 ==
                        flat->stack.end();
  return fits ? product : nullptr;
}

}  // namespace

void simplify_losses(Program& program) {
  std::map<const Value*, int> readers;
  for (const Node* node : program.nodes) {
    for (const Value* operand : node->operands()) ++readers[operand];
  }
  std::vector<bool> is_moved;
  std::set<const Node*> flats;
  for (const Node* node : program.nodes) {
    const Node* flat = node->op == "cross_entropy_loss" ? node->tensor("self")->producer : nullptr;
    if (flattened_product(flat) != nullptr && readers[flat->tensor("self")] == 1) flats.insert(flat);
  }
  for (const Node* node : program.nodes) is_moved.push_back(flats.contains(node));

  std::size_t position = 0;
  std::map<const Value*, const Value*> rebuilt;  // logits that may be outputs too
  rewrite_nodes(program, [&](const Node& flat) -> std::optional<std::vector<const Value*>> {
    const Node* product = is_moved[position++] ? flattened_product(&flat) : nullptr;
    if (product == nullptr) return std::nullopt;
    const Value& result = *flat.results[0];
    const Value* x = product->tensor("input");
    std::map<std::string, Argument> arguments = product->arguments;
    arguments["input"] =
        Argument::of(append(program, flat, "reshape", {{"self", Argument::of(x)}},
                            {.dtype = x->dtype, .sizes = {result.sizes[0], x->sizes.back()}}));
    const Value* rows = append(program, flat, "linear", std::move(arguments), result);
    const Value* logits = product->results[0];
    rebuilt[logits] = append(program, flat, "reshape", {{"self", Argument::of(rows)}}, *logits);
    return std::vector{rows};
  });
  for (const Value*& output : program.outputs) {
    if (const auto found = rebuilt.find(output); found != rebuilt.end()) output = found->second;
  }
  program.nodes = needed(program.nodes, program.outputs);
}

}  // namespace adtool::importer

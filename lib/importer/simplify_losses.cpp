// Moves the flattening of logits before their product, so that the optimiser can fuse that with the loss.
#include <algorithm>
#include <set>

#include "importer/program.h"

namespace adtool::importer {
namespace {

// The product, if `flat` only joins the rows of its result, in the same module or in one around it.
const Node* flattened_product(const Node* flat) {
  if (flat == nullptr) return nullptr;
  const Value* logits = flat->tensor("self");
  const Node* product = made_by(logits, "linear");
  const bool fits = product != nullptr && logits->rank() > 2 && flat->results[0]->rank() == 2 &&
                    flat->results[0]->sizes[1] == logits->sizes.back() &&
                    std::ranges::mismatch(flat->stack, product->stack, {}, &Frame::call, &Frame::call).in1 ==
                        flat->stack.end();
  return fits ? product : nullptr;
}

// The flattened logits of the losses. Each flattening goes down to its loss, past the work on the targets,
// since the optimiser moves no product across a call of a helper.
std::set<const Value*> gather_flats(std::vector<const Node*>& nodes) {
  std::map<const Value*, int> readers;
  std::set<const Value*> changing;
  for (const Node* node : nodes) {
    if (node->op == "update") changing.insert(node->tensor("self"));
    for (const Value* operand : node->operands()) ++readers[operand];
  }
  std::set<const Value*> flats;
  for (auto loss = nodes.begin(); loss != nodes.end(); ++loss) {
    const Node* flat =
        (*loss)->op == "cross_entropy_loss" ? made_by((*loss)->tensor("self"), "reshape") : nullptr;
    const Node* product = flattened_product(flat);
    if (product == nullptr || readers[product->results[0]] != 1 ||
        std::ranges::any_of(product->operands(), [&](const Value* each) { return changing.contains(each); }))
      continue;
    flats.insert(flat->results[0]);
    const auto is_beside = [&](const Node* node) { return have_one_place(*node, *flat); };
    const auto place = std::prev(std::find(std::reverse_iterator(loss), nodes.rend(), flat).base());
    if (readers[flat->results[0]] == 1 && std::all_of(place, loss, is_beside))
      std::rotate(place, std::next(place), loss);
  }
  return flats;
}

}  // namespace

void simplify_losses(Program& program) {
  const std::set<const Value*> flats = gather_flats(program.nodes);
  std::map<const Value*, const Value*> rebuilt;  // logits that may be outputs too
  rewrite_nodes(program, [&](const Node& flat) -> std::optional<std::vector<const Value*>> {
    const Node* product =
        flat.op == "reshape" && flats.contains(flat.results[0]) ? flattened_product(&flat) : nullptr;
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

#include "importer/aliasing.h"

#include <llvm/ADT/StringExtras.h>

namespace adtool::importer {

std::string functional_name(const std::string& op) {
  if (op == "__iand__" || op == "__ior__") return "__" + op.substr(3);
  return op.ends_with('_') && !op.ends_with("__") ? op.substr(0, op.size() - 1) : "";
}

bool is_view(const std::string& op) {
  constexpr llvm::StringLiteral kViews =
      "_unsafe_view alias broadcast_to chunk contiguous detach diagonal dropout expand expand_as "
      "feature_dropout flatten lift_fresh lost_setting movedim narrow numpy_T mT permute reshape reshape_as "
      "select slice split split_with_sizes squeeze swapaxes t to transpose type_as unbind unflatten unfold "
      "unsqueeze view view_as";
  return llvm::is_contained(llvm::split(kViews, ' '), op);
}

bool is_factory(const std::string& op) {
  constexpr llvm::StringLiteral kFactories =
      "zeros_like ones_like full_like empty_like new_zeros new_ones new_full new_empty";
  return llvm::is_contained(llvm::split(kFactories, ' '), op);
}

const Value* first_operand(const Node& node) {
  return node.tensor("self") != nullptr ? node.tensor("self") : node.tensor("input");
}

const Value* viewed_operand(const Node& node, std::size_t position) {
  if (node.op == "broadcast_tensors") {
    const std::vector<Argument>& tensors = node["tensors"].items;
    return position < tensors.size() ? tensors[position].tensor : nullptr;
  }
  const Value* viewed = is_view(node.op) ? first_operand(node) : nullptr;
  const bool is_new = viewed == nullptr || node.results.at(position)->dtype != viewed->dtype ||
                      node.number("copy", 0) == 1 ||
                      (node.number("train", 0) == 1 && node.number("p", 0) != 0);
  return is_new ? nullptr : viewed;
}

}  // namespace adtool::importer

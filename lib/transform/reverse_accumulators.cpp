// An adjoint in memory that every iteration of an inner loop adds to is summed in a variable instead. No
// compiler can do that, since it cannot tell that the loop's other stores leave it alone.
#include <algorithm>

#include "transform/reverse.h"

namespace adtool::transform {

using namespace ir;

namespace {

constexpr std::size_t kMostNumbers = 12;  // they have to fit in registers

// The numbers of a number, or of a struct of numbers.
std::vector<ExprPtr> numbers_of(const ExprPtr& place) {
  if (is_real(place->type)) return {place};
  std::vector<ExprPtr> numbers;
  for (const Field* field : place->type->fields) {
    if (!is_real(field->type) || field->is_constant || !field->access.empty()) return {};
    numbers.push_back(member(place, field));
  }
  return numbers;
}

bool always_exists(const ExprPtr& place) {
  if (place->kind == ExprKind::kField) return always_exists(place->operands[0]);
  const Variable* pointer = place->kind == ExprKind::kDeref ? place->operands[0]->variable : nullptr;
  return place->variable != nullptr || (pointer != nullptr && pointer->is_reference);
}

class Finder {
 public:
  Finder(const analysis::Instance& instance, const Statement& loop)
      : instance_(instance), availability_(instance), loop_(loop) {}

  struct Read {
    ExprPtr place;
    bool is_certain = false;  // every iteration evaluates it
  };

  std::vector<Read> run() {
    bool is_innermost = true;
    for_each_statement(loop_.body, [&](const Statement& statement) {
      is_innermost = is_innermost && statement.kind != StatementKind::kLoop;
      for_each_node(statement.target, [&](const ExprPtr& node) { note_address(node); });
      if (statement.value)
        visit(statement.value,
              !is_compound(statement) && instance_.timeline.span(&statement).parent == &loop_);
    });
    std::size_t numbers = 0;
    std::erase_if(reads_, [&](const Read& read) {
      const auto is_inside = [&](const ExprPtr& exposed) {
        return any_node(exposed, [&](const ExprPtr& node) { return equal(node, read.place); });
      };
      return !is_innermost || std::ranges::any_of(exposed_, is_inside) ||
             (numbers += numbers_of(read.place).size()) > kMostNumbers;
    });
    return std::move(reads_);
  }

 private:
  // Evaluating the indices cannot fail, even where the loop does not.
  [[nodiscard]] bool is_steady(const ExprPtr& place) const {
    // The adjoint of a parameter is the caller's.
    const Variable* root = root_variable(place);
    bool is_in_memory = root != nullptr && root->storage != Storage::kLocal;
    const bool may_fail = any_node(place, [&](const ExprPtr& node) {
      const bool is_access = node->kind == ExprKind::kDeref || node->kind == ExprKind::kElement;
      is_in_memory |= node->kind == ExprKind::kDeref || is_vector(node->type);
      const bool is_reference = node->kind == ExprKind::kDeref && node->operands[0]->variable != nullptr &&
                                node->operands[0]->variable->is_reference;
      const bool loads_index = !holds_reals(node->type) && is_access && !is_reference;
      return is_call(node) || loads_index || node->text == "/" || node->text == "%" ||
             node->kind == ExprKind::kSelect ||
             (node->kind == ExprKind::kCast && is_real(node->operands[0]->type)) ||
             (node->field != nullptr && !node->field->access.empty()) ||
             (node->field != nullptr && !holds_reals(node->type) && root_variable(node) == nullptr &&
              any_node(node, [](auto& n) { return n->variable != nullptr && !n->variable->is_reference; }));
    });
    return is_in_memory && !may_fail && availability_.is_static(address_of(place)) &&
           !availability_.is_written_in(instance_.memory.reads(place), &loop_);
  }

  void note_address(const ExprPtr& node) {
    if (node->kind == ExprKind::kAddressOf) exposed_.push_back(node->operands[0]);
  }

  void visit(const ExprPtr& value, bool is_certain) {
    if (!instance_.is_active(value)) return;
    if (is_pointer(value->type) || is_place(value))
      for_each_node(value, [&](const ExprPtr& node) { note_address(node); });
    if (is_pointer(value->type)) {
      // A pointer may be the start of an array.
      for_each_node(value, [&](const ExprPtr& node) {
        if (is_pointer(node->type)) exposed_.push_back(deref(node));
      });
    } else if (is_place(value)) {
      if (numbers_of(value).empty() || !value->type->is_plain || !is_steady(value)) return;
      auto known = std::ranges::find_if(reads_, [&](const Read& read) { return equal(read.place, value); });
      if (known == reads_.end()) known = reads_.insert(known, {value});
      known->is_certain |= is_certain;
    } else {
      for (std::size_t i = 0; i < value->operands.size(); ++i) {
        const bool is_reference = is_call(value) && i < value->callee->parameters.size() &&
                                  value->callee->parameters[i]->is_reference && !holds_pointers(value->type);
        visit(is_reference ? deref(value->operands[i]) : value->operands[i],
              is_certain && value->kind != ExprKind::kSelect);
      }
    }
  }

  const analysis::Instance& instance_;
  analysis::Availability availability_;
  const Statement& loop_;
  std::vector<Read> reads_;
  std::vector<ExprPtr> exposed_;
};

}  // namespace

Block Reverser::loop_body(const Statement& source, Block& before, Block& after) {
  const Point point{&source, false};
  const std::optional<analysis::CountedLoop> counted = availability_.counted(source);
  if (!counted || counted->is_short()) return block(source.body);

  const std::vector<Finder::Read> reads = Finder(instance_, source).run();
  std::vector<ExprPtr> adjoints;
  adjoints.reserve(reads.size());
  for (const Finder::Read& read : reads) adjoints.push_back(shadows_.adjoint(read.place, point));
  std::vector<ExprPtr> sums;
  for (const Finder::Read& read : reads) {
    const std::string name = "d_" + describe(read.place);
    const bool is_taken = any_node(adjoints[sums.size()], [&](auto& node) {
      return node->variable != nullptr && node->variable->name == name;
    });
    sums.push_back(use(module_.local(is_taken ? name + "_total" : name, read.place->type)));
    shadows_.redirected.emplace_back(read.place, sums.back());
  }
  Block body = block(source.body);
  shadows_.redirected.clear();

  for (std::size_t i = 0; i < reads.size(); ++i) {
    bool is_used = false;
    for (const Statement& each : body)
      for_each_node(each, [&](const ExprPtr& node) { is_used |= node->variable == sums[i]->variable; });
    if (!is_used) continue;
    before.push_back(declare(sums[i]->variable, workshop_.types.zero(sums[i]->type)));
    if (always_exists(reads[i].place)) {
      accumulate(adjoints[i], sums[i], after);
      continue;
    }
    // Where the loop never reads the place, there may be no such place.
    ExprPtr is_there;
    if (reads[i].is_certain && counted->first->type == counted->bound->type) {
      is_there =
          compare(counted->is_down ? ">" : "<", primal(counted->first, point), primal(counted->bound, point));
    } else {
      for (const ExprPtr& number : numbers_of(sums[i])) {
        const ExprPtr test = compare("!=", number, zero(number->type));
        is_there = is_there ? binary(bool_type(), "||", is_there, test) : test;
      }
    }
    if (after.empty() || !is_compound(after.back()) || !equal(after.back().value, is_there))
      after.push_back(branch(is_there, {}));
    accumulate(adjoints[i], sums[i], after.back().body);
  }
  return body;
}

}  // namespace adtool::transform

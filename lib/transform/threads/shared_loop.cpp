#include "transform/threads/shared_loop.h"

#include <algorithm>

namespace adtool::transform::threads {

using namespace ir;
using Kind = Access::Kind;

namespace {

constexpr std::size_t kMostAddresses = 48;

// The variable that a chain of fields starts from, if naming the field can never fail.
const Variable* owner_of(const ExprPtr& place) {
  if (place->kind == ExprKind::kField)
    return place->field->owner->wrapper == "std::optional" ? nullptr : owner_of(place->operands[0]);
  const Variable* named = (place->kind == ExprKind::kDeref ? place->operands[0] : place)->variable;
  return named != nullptr && named->is_reference == (place->kind == ExprKind::kDeref) ? named : nullptr;
}

std::string name_of(const ExprPtr& place) {
  if (place->kind != ExprKind::kField) return owner_of(place)->name;
  return name_of(place->operands[0]) + (place->field->access.empty() ? '.' + place->field->name : "");
}

bool takes_from_stack(const ExprPtr& value) {
  return is_call(value) && value->callee == nullptr && !value->operands.empty() &&
         is_pointer(value->operands[0]->type) && value->operands[0]->type->element->wrapper == "ad::Stack";
}

// Whether the call could keep, or hand back, an address that it is given.
bool may_keep_address(const ExprPtr& call) {
  return holds_pointers(call->type) || std::ranges::any_of(call->operands, [](const ExprPtr& operand) {
           return is_pointer(operand->type) && !operand->type->const_element &&
                  holds_pointers(operand->type->element);
         });
}

}  // namespace

Surroundings::Surroundings(const Function& function) {
  for_each_statement(function.body, [&](const Statement& statement) {
    if (statement.kind != StatementKind::kDeclare || !statement.value) return;
    if (statement.op == "&") exposed.insert({statement.variable, root_variable(statement.value)});
    if (takes_from_stack(statement.value) && is_pointer(statement.variable->type))
      records.insert(statement.variable);
  });
  for (const Statement& statement : function.body) {
    std::set<const Expr*> lent;
    for_each_node(statement, [&](const ExprPtr& node) {
      for (const ExprPtr& operand :
           is_call(node) && !may_keep_address(node) ? node->operands : std::vector<ExprPtr>())
        lent.insert(operand.get());
      if (node->kind == ExprKind::kAddressOf && lent.erase(node.get()) == 0)
        exposed.insert(root_variable(node->operands[0]));
    });
  }
}

bool Object::is_local_sum() const {
  const auto adds = [](const Access* access) { return access->kind == Kind::kAdd; };
  return is_isolated && place->variable != nullptr && std::ranges::all_of(accesses, adds) &&
         (is_real(place->type) ||
          (is_discrete(place->type) && !place->type->is_enumeration && place->type != bool_type()));
}

Statement SharedLoop::with_stand_ins(Module& module, Statement source) {
  std::set<const Variable*> own = {nullptr, source.variable};
  for_each_statement(source.body, [&](const Statement& statement) { own.insert(statement.variable); });
  const auto place_of = [&](const ExprPtr& node) {
    const ExprPtr place = node->variable != nullptr ? named(node->variable) : node;
    return own.contains(owner_of(place)) ? nullptr : place;
  };
  std::vector<std::pair<ExprPtr, const Variable*>> named_places;
  const auto find = [&](const ExprPtr& place) {
    return std::ranges::find_if(named_places, [&](const auto& known) { return equal(known.first, place); });
  };
  rewrite(source, [&](const ExprPtr& node) {
    const ExprPtr place = place_of(node);
    if (place && find(place) == named_places.end()) {
      const Variable* variable =
          place->variable != nullptr ? place->variable : module.local(name_of(place), place->type);
      named_places.emplace_back(place, variable);
      stand_ins_[variable] = place;
    }
    return place ? node : nullptr;
  });
  // A field is an object of its own unless something around it is.
  const std::function<ExprPtr(const ExprPtr&)> stand_in = [&](const ExprPtr& place) -> ExprPtr {
    if (const ExprPtr outer = place->kind == ExprKind::kField ? stand_in(place->operands[0]) : nullptr)
      return member(outer, place->field);
    const auto known = find(place);
    return known != named_places.end() ? use(known->second) : nullptr;
  };
  rewrite(source, [&](const ExprPtr& node) -> ExprPtr {
    const ExprPtr place = place_of(node);
    if (!place) return nullptr;
    return node->variable != nullptr && node->variable->is_reference ? address_of(stand_in(place))
                                                                     : stand_in(place);
  });
  return source;
}

SharedLoop::SharedLoop(Module& module, const Surroundings& around, const Statement& source)
    : loop(with_stand_ins(module, source)), accesses(loop) {
  std::map<const Variable*, Object*> by_variable;
  for (const Access& access : accesses.all()) {
    const Variable* variable = access.address.is_vague ? nullptr : access.address.root;
    Object*& object = by_variable[variable];
    if (object == nullptr)
      object =
          &objects.emplace_back(Object{.variable = variable, .name = "memory behind a computed pointer"});
    object->accesses.push_back(&access);
    if (variable == nullptr || object->place) continue;
    object->place = stand_ins_.contains(variable) ? stand_ins_.at(variable) : use(variable);
    object->name = variable->name;
    const Variable* root = root_variable(object->place);
    object->is_record = around.records.contains(root);
    object->is_isolated = root != nullptr && root->storage != Storage::kGlobal && !root->is_static &&
                          !around.exposed.contains(root) && !holds_pointers(variable->type);
  }
}

bool SharedLoop::is_uniform(const Access& access) const {
  return (accesses.varies(access.address) & analysis::kThreadX) == 0;
}

std::string SharedLoop::common_write() {
  for (const Object& object : objects) {
    if (object.variable == nullptr || object.is_local_sum()) continue;
    const auto is_write = [](const Access* access) { return access->kind != Kind::kLoad; };
    const auto is_atomic = [](const Access* access) {
      return access->kind == Kind::kAdd && access->statement->is_atomic && !access->is_in_callee;
    };
    const bool has_atomic = std::ranges::any_of(object.accesses, is_atomic);
    const bool is_written = std::ranges::any_of(object.accesses, is_write);
    for (const Access* access : object.accesses) {
      if (is_atomic(access)) continue;
      const auto meets = [&](const Access* other) {
        return is_atomic(other) && accesses.may_overlap(*access, *other);
      };
      if (has_atomic && std::ranges::any_of(object.accesses, meets))
        return "it uses " + object.name + " while it sums it";
      if (!is_uniform(*access)) continue;
      if (is_write(access)) return "its iterations pass " + object.name + " on to each other";
      const Type* type = access->place->type;
      if (is_written && access->address.offsets.size() == 1 && (is_sequence(type) || is_record(type)))
        return "it copies " + object.name + " while it writes it";
    }
  }
  return "";
}

ExprPtr SharedLoop::restored(const ExprPtr& node) const {
  const auto found = stand_ins_.find(node->variable);
  return found != stand_ins_.end() ? found->second : nullptr;
}

std::optional<std::vector<const Access*>> distinct(const std::vector<const Access*>& accesses) {
  std::vector<const Access*> kept;
  for (const Access* access : accesses) {
    const bool is_known = std::ranges::any_of(kept, [&](const Access* other) {
      return other->kind == access->kind && other->place->type == access->place->type &&
             other->loops == access->loops && other->address.offsets == access->address.offsets &&
             other->guards == access->guards && other->facts.naturals == access->facts.naturals &&
             other->facts.zeros == access->facts.zeros;
    });
    if (!is_known) kept.push_back(access);
    if (kept.size() > kMostAddresses) return std::nullopt;
  }
  return kept;
}

}  // namespace adtool::transform::threads

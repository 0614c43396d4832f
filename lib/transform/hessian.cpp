#include "transform/hessian.h"

#include <algorithm>
#include <memory>

#include "adtool/transform/simplify.h"
#include "transform/wrappers.h"

namespace adtool::transform {

using namespace ir;
using analysis::Instance;

namespace {

// For each parameter of `f_jvp` that is a direction, the position of the parameter that it moves.
std::map<std::size_t, std::size_t> directions_of(const Instance& entry) {
  std::map<std::size_t, std::size_t> moved_by;
  const std::vector<const Variable*>& parameters = entry.function.parameters;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (entry.is_active(parameters[i])) moved_by.emplace(parameters.size() + moved_by.size(), i);
  }
  return moved_by;
}

// The analysis of the tangent functions. A direction is held constant, unless it shares a pointer with other
// tangents or is overwritten by them: then it needs an adjoint too.
class SecondOrder {
 public:
  SecondOrder(Module& module, const analysis::Activity& first, Tangents& tangents) : module_(module) {
    std::ranges::copy_if(first.entries(), std::back_inserter(sources), [](const Instance* entry) {
      return is_real(entry->function.result) || is_handle(entry->function.result);
    });
    Tangents* current = &tangents;
    std::optional<Tangents> guarded;
    set_entries(*current);
    for (std::size_t known = 0; analyse();) {
      if (behind_pointers_.size() == known) continue;
      known = behind_pointers_.size();
      directions = Directions(first, behind_pointers_);
      current = &guarded.emplace(tangents.workshop(), first, tangents.hooks(), directions);
      current->transform_entries();
      if (!module.refusals().empty()) return;
      set_entries(*current);
    }
    for (const Refusal& refusal : findings_->refusals()) module.refuse(refusal);
  }

  std::vector<const Instance*> sources;  // the entries that have a product
  std::unique_ptr<analysis::Activity> activity;
  Directions directions;

 private:
  void set_entries(Tangents& tangents) {
    for (Function* tangent : tangents.finished()) simplify(module_, *tangent);
    entries_.resize(sources.size());
    for (std::size_t i = 0; i < sources.size(); ++i) {
      Entry& entry = entries_[i];
      const bool is_new = entry.function == nullptr;
      entry.function = tangents.of(*sources[i]);
      if (!is_new) continue;
      entry = {
          entry.function, sources[i]->entry->name + "_jvp", sources[i]->entry->differentiable, {}, false};
      entry.differentiable.resize(entry.function->parameters.size());
      entry.differentiable.back() = true;
    }
  }

  // Returns whether more directions need an adjoint than were thought to.
  bool analyse() {
    findings_ = std::make_unique<Module>();
    activity = std::make_unique<analysis::Activity>(*findings_, entries_);
    bool grew = false;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      for (const auto& [direction, parameter] : directions_of(*sources[i])) {
        if (entries_[i].differentiable[direction] ||
            !activity->entries()[i]->is_active(entries_[i].function->parameters[direction]))
          continue;
        entries_[i].differentiable[direction] = grew = true;
        const Variable* moved = sources[i]->function.parameters[parameter];
        if (holds_real_pointers(named(moved)->type)) behind_pointers_.insert(moved);
      }
    }
    return grew;
  }

  Module& module_;
  std::vector<Entry> entries_;
  std::set<const Variable*> behind_pointers_;
  std::unique_ptr<Module> findings_;  // an analysis that is done again must leave no refusals
};

// `f_hvp` is the `f_vjp` of `f_jvp`, with variables of its own for the parameters that its caller does not
// see.
const Function* product(Workshop& workshop, const Instance& source, const Instance& tangent,
                        const Derivative& derivative, const Directions& directions) {
  Module& module = workshop.module;
  const Block cleared = clear_globals(workshop, tangent);
  derivative.backward->body.insert(derivative.backward->body.begin(), cleared.begin(), cleared.end());
  Function* made = both_passes(module, tangent, derivative, true);
  made->name = source.entry->name + "_hvp";
  std::vector<const Variable*>& parameters = made->parameters;
  const std::size_t count = tangent.function.parameters.size();
  std::map<std::size_t, const Variable*> adjoints;
  for (std::size_t i = 0; i < derivative.adjoints.size(); ++i)
    adjoints[derivative.adjoints[i]] = parameters[count + 1 + i];

  Block locals;
  const auto local = [&](const std::string& name, const Type* type) {
    locals.push_back(declare(module.local(name, type), workshop.types.zero(type)));
    return address_of(use(locals.back().variable));
  };
  const Type* type = made->result;
  const ExprPtr seed = local("d_slope", type);
  std::map<const Variable*, ExprPtr> hidden = {
      {parameters[count - 1], local("slope", type)},
      {parameters[count], is_real(type) ? zero(type) : address_of(zero(type))},
      {parameters.back(), seed}};
  const std::map<std::size_t, std::size_t> moved_by = directions_of(source);
  for (const auto& [index, adjoint] : adjoints) {
    if (const auto found = moved_by.find(index); found != moved_by.end()) {
      const Variable* moved = source.function.parameters[found->second];
      hidden[adjoint] = holds_real_pointers(named(moved)->type)
                            ? use(adjoints.at(found->second))
                            : local("gradient_" + moved->name, named(adjoint)->type);
    } else if (index < count - 1) {
      const_cast<Variable*>(adjoint)->name.replace(0, 1, "product");
    }
  }
  if (directions.are_written()) {
    const Type* holder = module.add(
        Type{.spelling = "ad::detail::DirectionAdjoints", .is_trivial = false, .has_destructor = true});
    locals.push_back(declare(module.local("direction_adjoints", holder)));
  }
  rewrite(made->body, [&](const ExprPtr& node) {
    return hidden.contains(node->variable) ? hidden.at(node->variable) : nullptr;
  });
  std::erase_if(parameters, [&](const Variable* parameter) { return hidden.contains(parameter); });

  // The seed is one, which for a tensor takes the result's shape.
  const auto forward = std::ranges::find_if(made->body, [&](const Statement& statement) {
    return is_call(statement.value) && statement.value->callee == derivative.forward;
  });
  if (is_real(type)) {
    locals.front().value = literal(type, "1");
  } else {
    locals.front().value = runtime_function("unit_seed", type, {use(forward->variable)});
    made->body.insert(forward + 1, locals.front());
    locals.erase(locals.begin());
  }
  made->body.insert(made->body.begin(), locals.begin(), locals.end());
  return made;
}

}  // namespace

void add_hessian_products(Workshop& adjoints, const analysis::Activity& activity, Tangents& tangents,
                          Output& wanted) {
  Module& module = adjoints.module;
  const SecondOrder second(module, activity, tangents);
  if (second.sources.empty()) {
    const Function& function = activity.entries().front()->function;
    module.refuse(
        {function.where,
         "cannot write a Hessian-vector product for " + function.display + ": it returns no number or tensor",
         {{function.where, "differentiate a function that reduces its outputs to one number"}}});
  }
  if (!module.refusals().empty()) return;
  Derivatives derivatives(adjoints, *second.activity);
  add_passes(*second.activity, derivatives, wanted);
  for (std::size_t i = 0; i < second.sources.size(); ++i) {
    const Instance& tangent = *second.activity->entries()[i];
    wanted.functions.push_back(
        product(adjoints, *second.sources[i], tangent, derivatives.of(tangent), second.directions));
  }
}

}  // namespace adtool::transform

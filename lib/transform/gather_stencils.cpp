// The adjoint of a stencil adds into neighbouring elements, so that each iteration waits for the one before
// and no compiler vectorises it. The terms for the neighbours go into a row instead, and a second loop
// gathers them.
#include <algorithm>
#include <map>

#include "adtool/analysis/polynomial.h"
#include "transform/formula.h"
#include "transform/tidy.h"

namespace adtool::transform {

using namespace ir;
using analysis::Polynomial;

namespace {

// Elements further apart than this are in different vectors of the processor's.
constexpr std::int64_t kWidestStencil = 8;
constexpr std::int64_t kShortestLoop = 32;

// The elements of one array at fixed distances from the counter.
struct Stencil {
  ExprPtr base;
  Polynomial origin;
  std::map<std::int64_t, std::vector<Statement*>> terms = {};  // by distance from the origin
  bool is_only_added_to = true;
};

class Gatherer {
 public:
  Gatherer(Module& module, Statement& loop, Block& rows)
      : module_(module),
        loop_(loop),
        rows_(rows),
        counter_(use(loop.variable)),
        bound_(loop.value->operands[1]) {}

  // Returns the statements that stand for the loop.
  Block run() {
    const std::optional<std::int64_t> trips =
        (atoms_.polynomial(bound_) - atoms_.polynomial(loop_.target)).constant();
    const bool wraps = counter_->type->is_unsigned && counter_->type->bytes < size_type()->bytes;
    if (trips.value_or(kShortestLoop) >= kShortestLoop && !wraps && find_stencils()) {
      for (const Stencil& stencil : stencils_) gather(stencil);
    }
    std::erase_if(loop_.body, [](const Statement& each) {
      return each.kind == StatementKind::kScope && each.body.empty();
    });
    before_.push_back(std::move(loop_));
    if (!after_.empty())
      before_.push_back(branch(compare("<", before_.back().target, bound_), std::move(after_)));
    return std::move(before_);
  }

 private:
  // In terms of the counter and of what is declared outside the loop.
  ExprPtr expanded(const ExprPtr& expr) {
    return rewrite(expr, [&](const ExprPtr& node) -> ExprPtr {
      if (const ExprPtr inlined = analysis::inlined_index(node)) return expanded(inlined);
      const auto known = indices_.find(node->variable);
      return known == indices_.end() ? nullptr : known->second;
    });
  }

  [[nodiscard]] bool is_invariant(const ExprPtr& expr) const {
    return !any_node(expr, [&](const ExprPtr& node) {
      return node->variable == loop_.variable || locals_.contains(node->variable);
    });
  }

  void note(const ExprPtr& place, Statement* term) {
    if (!is_real(place->type) || (place->kind != ExprKind::kElement && place->kind != ExprKind::kDeref))
      return;
    ExprPtr base = address_of(expanded(place));
    Polynomial index;
    for (; base->kind == ExprKind::kBinary && base->text == "+"; base = base->operands[0])
      index = index + atoms_.polynomial(base->operands[1]);
    if (base->kind == ExprKind::kAddressOf && base->operands[0]->kind == ExprKind::kElement) {
      index = index + atoms_.polynomial(base->operands[0]->operands[1]);
      base = base->operands[0]->operands[0];
    }
    const int counter = atoms_.id(counter_);
    const auto is_steady = [&](int atom) { return atom == counter || is_invariant(atoms_[atom]); };
    if (!is_invariant(base) || index.slope(counter) != Polynomial(1) ||
        !std::ranges::all_of(index.atoms(), is_steady))
      return;
    auto stencil = std::ranges::find_if(stencils_, [&](const Stencil& known) {
      return equal(known.base, base) && (index - known.origin).constant();
    });
    if (stencil == stencils_.end()) stencil = stencils_.insert(stencil, {base, index});
    stencil->is_only_added_to &= term != nullptr;
    stencil->terms[(index - stencil->origin).constant().value_or(0)].push_back(term);
  }

  bool find_stencils() {
    for (Statement& each : loop_.body) {
      const bool calls_pass =
          is_call(each.value) && each.value->callee != nullptr && each.value->callee->is_derived;
      if (is_compound(each) || each.kind == StatementKind::kEvaluate || calls_pass) return false;
      for_each_node(each.value, [&](const ExprPtr& node) { note(node, nullptr); });
      if (each.target) {
        note(each.target, each.op == "+=" || each.op == "-=" ? &each : nullptr);
        changed_.insert(each.target->variable);
      }
      if (each.kind != StatementKind::kDeclare) continue;
      locals_.insert(each.variable);
      if (each.value && !holds_reals(each.variable->type) && each.op != "&")
        indices_[each.variable] = expanded(each.value);
    }
    return true;
  }

  // The part of the term that goes into the row: without its constant factors, so that terms can share a row.
  [[nodiscard]] ExprPtr varying_part(ExprPtr term) const {
    const auto is_constant = [](const ExprPtr& e) {
      return !any_node(e, [](auto& node) { return node->variable != nullptr || is_call(node); });
    };
    const ExprPtr whole = term;
    while (term->kind == ExprKind::kBinary && term->text == "*" && is_constant(term->operands[1]))
      term = term->operands[0];
    return locals_.contains(term->variable) && !changed_.contains(term->variable) ? term : whole;
  }

  ExprPtr at(const Variable* row, const ExprPtr& index) {
    return deref(runtime_call(pointer_to(row->type->element),
                              '&' + hole(Hole::kTightPointee, 0) + '[' + hole(Hole::kValue, 1) + ']',
                              {address_of(use(row)), index}));
  }

  const Variable* add_row(const std::string& name, const Type* number, std::int64_t width) {
    const Variable* row = module_.local(name, module_.add(Type{.spelling = "ad::Row<" + spell(number) + '>',
                                                               .wrapper = "ad::Row",
                                                               .element = number,
                                                               .is_trivial = false}));
    rows_.push_back(declare(row));
    before_.push_back(evaluate(runtime_call(void_type(),
                                            hole(Hole::kMember, 0) + "cover(" + hole(Hole::kValue, 1) + ", " +
                                                hole(Hole::kValue, 2) + ", " + std::to_string(width) + ')',
                                            {address_of(use(row)), loop_.target, bound_})));
    return row;
  }

  void gather(const Stencil& stencil) {
    const std::int64_t lowest = stencil.terms.begin()->first;
    const std::int64_t highest = stencil.terms.rbegin()->first;
    if (!stencil.is_only_added_to || lowest == highest || highest - lowest > kWidestStencil) return;
    const std::int64_t centre =
        std::next(stencil.terms.begin(), static_cast<std::ptrdiff_t>(stencil.terms.size() / 2))->first;
    const std::int64_t written = counter_->type->is_unsigned ? lowest : centre;
    const ExprPtr target = expanded(stencil.terms.at(written).front()->target);
    std::vector<std::pair<ExprPtr, const Variable*>> shared;
    ExprPtr sum;
    for (const auto& [distance, terms] : stencil.terms) {
      for (Statement* term : distance == centre ? std::vector<Statement*>{} : terms) {
        const Statement source = std::exchange(*term, {.kind = StatementKind::kScope});
        const ExprPtr part = varying_part(source.value);
        const bool is_named = locals_.contains(part->variable) && !changed_.contains(part->variable);
        auto row = std::ranges::find_if(
            shared, [&](const auto& known) { return is_named && equal(known.first, part); });
        if (row == shared.end()) {
          row = shared.emplace(
              row, part,
              add_row(describe(is_named ? part : stencil.base) + "_row", target->type, highest - lowest));
          *term = assign(at(row->second, counter_), part);
          term->origin = source.origin;
        }
        const ExprPtr item = at(row->second, offset(counter_, written - distance));
        const ExprPtr gathered =
            rewrite(source.value, [&](const ExprPtr& node) { return node == part ? item : nullptr; });
        const bool is_negative = source.op == "-=";
        sum = sum           ? binary(target->type, is_negative ? "-" : "+", sum, gathered)
              : is_negative ? unary("-", gathered)
                            : gathered;
      }
    }
    const bool is_negative = strip_minus(sum);
    after_.push_back(count_up(loop_.variable, offset(loop_.target, lowest - written),
                              offset(bound_, highest - written),
                              {assign(target, sum, is_negative ? "-=" : "+=")}));
    after_.back().label = module_.new_label();
  }

  Module& module_;
  Statement& loop_;
  Block& rows_;
  ExprPtr counter_, bound_;
  analysis::Atoms atoms_;
  std::set<const Variable*> locals_, changed_;
  std::map<const Variable*, ExprPtr> indices_;
  std::vector<Stencil> stencils_;
  Block before_, after_;
};

void visit(Module& module, Block& block, bool is_repeated, Block& rows) {
  Block out;
  for (Statement& statement : block) {
    const bool is_loop = statement.kind == StatementKind::kLoop;
    if (is_loop && statement.op == "parallel" && is_repeated) {
      append(out, Gatherer(module, statement, rows).run());
      continue;
    }
    // Threads cannot share a row.
    Block own_rows;
    const bool is_shared = statement.directive && statement.directive->obstacle.empty();
    visit(module, statement.body, is_repeated || is_loop, is_shared ? own_rows : rows);
    statement.body.insert(statement.body.begin(), own_rows.begin(), own_rows.end());
    visit(module, statement.otherwise, is_repeated, rows);
    out.push_back(std::move(statement));
  }
  block = std::move(out);
}

}  // namespace

void gather_stencils(Module& module, Function& backward) {
  Block rows;
  // A row pays for its memory where the loop runs again and again.
  visit(module, backward.body, !backward.is_exported, rows);
  backward.body.insert(backward.body.begin(), rows.begin(), rows.end());
}

}  // namespace adtool::transform

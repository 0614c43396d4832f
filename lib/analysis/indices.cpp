#include "adtool/analysis/indices.h"

#include <algorithm>
#include <ranges>

namespace adtool::analysis {
namespace {

// A proof that takes more is given up, which costs an atomic at worst.
constexpr int kLongestProof = 6;
constexpr int kMostAttempts = 400;
constexpr std::int64_t kLargestCoefficient = std::int64_t{1} << 28;

bool is_moderate(const Polynomial& value) {
  return std::ranges::all_of(value.terms(), [](const auto& term) {
    return std::clamp(term.second, -kLargestCoefficient, kLargestCoefficient) == term.second;
  });
}

// Cancels each term that may be negative against a multiple of a fact, until none is left.
class Prover {
 public:
  Prover(const Symbols& symbols, const Facts& facts, const std::vector<Polynomial>& about)
      : facts_(facts.naturals) {
    for (const Polynomial& zero : facts.zeros) facts_.insert(facts_.end(), {zero, zero * -1});
    std::vector<Polynomial> pending = facts_;
    pending.insert(pending.end(), about.begin(), about.end());
    std::set<int> seen;
    while (!pending.empty()) {
      const std::vector<int> atoms = pending.back().atoms();
      pending.pop_back();
      for (const int id : atoms) {
        if (!seen.insert(id).second) continue;
        if (symbols[id].is_natural) natural_.insert(id);
        facts_.insert(facts_.end(), symbols[id].facts.begin(), symbols[id].facts.end());
        pending.insert(pending.end(), symbols[id].facts.begin(), symbols[id].facts.end());
      }
    }
    std::erase_if(facts_, [](const Polynomial& fact) { return !is_moderate(fact); });
    for (const int id : seen) {
      if (!natural_.contains(id) && holds(Polynomial::atom(id))) natural_.insert(id);
    }
  }

  [[nodiscard]] const std::vector<Polynomial>& facts() const { return facts_; }

  bool holds(const Polynomial& claim) {
    for (int depth = 0; depth <= kLongestProof; depth += 2) {
      attempts_ = 0;
      if (prove(claim, depth)) return true;
    }
    return false;
  }

 private:
  [[nodiscard]] bool are_natural(const std::vector<int>& factors) const {
    return std::ranges::all_of(factors, [&](int id) { return natural_.contains(id); });
  }

  bool prove(const Polynomial& claim, int depth) {
    // The constant comes last, since the others change it.
    const auto doubtful = std::find_if(claim.terms().rbegin(), claim.terms().rend(), [&](const auto& term) {
      return term.second < 0 || !are_natural(term.first);
    });
    if (doubtful == claim.terms().rend()) return true;
    if (depth == 0 || ++attempts_ > kMostAttempts || !is_moderate(claim)) return false;
    const auto& [factors, coefficient] = *doubtful;
    for (const Polynomial& fact : facts_) {
      for (const auto& [theirs, weight] : fact.terms()) {
        if ((weight < 0) != (coefficient < 0) || theirs.empty() != factors.empty() ||
            !std::ranges::includes(factors, theirs))
          continue;
        std::vector<int> rest;
        std::ranges::set_difference(factors, theirs, std::back_inserter(rest));
        if (!are_natural(rest)) continue;
        // Over the integers, `scale * claim + scale - 1` is natural exactly if the claim is.
        const std::int64_t scale = coefficient % weight == 0 ? 1 : std::abs(weight);
        const Polynomial multiple = Polynomial::term(rest, coefficient * scale / weight) * fact;
        if (prove(claim * scale + (scale - 1) - multiple, depth - 1)) return true;
      }
    }
    return false;
  }

  std::vector<Polynomial> facts_;
  std::set<int> natural_;
  int attempts_ = 0;
};

// Reads a value as a number of several digits, each of which then follows from it.
class Decoder {
 public:
  Decoder(Prover& prover, const std::function<bool(int)>& known) : prover_(prover), known_(known) {}

  [[nodiscard]] bool is_known(int id) const { return found.contains(id) || known_(id); }

  [[nodiscard]] Polynomial unknown_part(const Polynomial& value) const {
    Polynomial part;
    for (const auto& [factors, coefficient] : value.terms()) {
      if (!std::ranges::all_of(factors, [&](int id) { return is_known(id); }))
        part = part + Polynomial::term(factors, coefficient);
    }
    return part;
  }

  void decode(const Polynomial& whole) {
    const Polynomial value = unknown_part(whole);
    std::map<int, Polynomial> slopes;
    for (const int id : value.atoms()) {
      if (is_known(id)) continue;
      const std::optional<Polynomial> slope = value.slope(id);
      if (!slope || unknown_part(*slope).size() > 0) return;
      slopes[id] = *slope;
    }
    std::set<Polynomial> radices;
    for (const auto& [id, slope] : slopes) radices.insert({slope, slope * -1});
    if (slopes.size() == 1) {
      if (std::ranges::any_of(radices, [&](const Polynomial& slope) { return prover_.holds(slope - 1); }))
        found.insert(slopes.begin()->first);
      return;
    }
    for (const Polynomial& radix : radices) {
      Polynomial high;
      Polynomial low;
      for (const auto& [id, slope] : slopes) {
        const std::optional<Polynomial> quotient = slope.over(radix);
        (quotient ? high : low) = (quotient ? high : low) + quotient.value_or(slope) * Polynomial::atom(id);
      }
      const bool is_unit = radix == 1 || radix == -1;
      if (is_unit || !(low.size() == 0 ? prover_.holds(radix - 1) : spans_less(low, radix))) continue;
      decode(high);
      decode(low);
      return;
    }
  }

  std::set<int> found;

 private:
  bool spans_less(const Polynomial& value, const Polynomial& width) {
    std::set<Polynomial> shifted = {value};
    for (const Polynomial& fact : prover_.facts()) {
      if (const auto times = value.over(unknown_part(fact)); times && times->constant())
        shifted.insert(fact * std::abs(*times->constant()));
    }
    return std::ranges::any_of(shifted, [&](const Polynomial& each) {
      return prover_.holds(width - 1 - each) && prover_.holds(each);
    });
  }

  Prover& prover_;
  const std::function<bool(int)>& known_;
};

}  // namespace

Facts either(const Facts& a, const Facts& b) {
  Facts common;
  for (const Polynomial& ours : a.naturals) {
    for (const Polynomial& theirs : b.naturals) {
      const std::optional<std::int64_t> gap = (ours - theirs).constant();
      if (gap && std::ranges::count(common.naturals, *gap > 0 ? ours : theirs) == 0)
        common.naturals.push_back(*gap > 0 ? ours : theirs);
    }
  }
  std::ranges::copy_if(a.zeros, std::back_inserter(common.zeros),
                       [&](const Polynomial& zero) { return std::ranges::count(b.zeros, zero) > 0; });
  return common;
}

Polynomial Symbols::add(Symbol symbol) {
  symbols_.push_back(std::move(symbol));
  return Polynomial::atom(static_cast<int>(symbols_.size()) - 1);
}

Polynomial Symbols::intern(const std::string& name, const std::vector<Polynomial>& operands, Symbol symbol) {
  const auto [found, is_new] = interned_.try_emplace({name, operands});
  if (is_new) found->second = add(std::move(symbol));
  return found->second;
}

Polynomial Symbols::function_of(const std::string& name, const std::vector<Polynomial>& operands,
                                Symbol symbol) {
  for (const Polynomial& operand : operands) {
    for (const int id : operand.atoms()) {
      symbol.varies |= symbols_[id].varies;
      symbol.loops.insert(symbols_[id].loops.begin(), symbols_[id].loops.end());
    }
  }
  const std::set<const ir::Statement*> loops = symbol.loops;
  Polynomial made = intern(name, operands, std::move(symbol));
  // Loops with the same head share a symbol.
  symbols_[made.atoms()[0]].loops.insert(loops.begin(), loops.end());
  return made;
}

std::array<Polynomial, 2> Symbols::divide(const Polynomial& dividend, const Polynomial& divisor,
                                          const Facts& facts) {
  const std::optional<std::int64_t> by = divisor.constant();
  if (const auto number = dividend.constant(); number && by > 0) return {*number / *by, *number % *by};
  Polynomial whole;
  Polynomial rest = dividend;
  // A negative dividend rounds the other way, but an index has none unless the code says so.
  const bool is_plain = is_natural(dividend, {}) || varies(dividend) == 0;
  if (is_natural(dividend, {}) && by > 0) {
    for (const auto& [factors, coefficient] : dividend.terms()) {
      if (coefficient > 0 && coefficient % *by == 0)
        whole = whole + Polynomial::term(factors, coefficient / *by);
    }
    if (!is_natural(dividend - whole * *by, {})) whole = 0;
    rest = dividend - whole * *by;
    if (is_natural(divisor - 1 - rest, facts) && is_natural(divisor - 1 - rest, {})) return {whole, rest};
  }
  const Symbol part{.is_natural = is_plain, .dividend = rest, .divisor = divisor};
  const Polynomial quotient = function_of("/", {rest, divisor}, part);
  const Polynomial remainder = function_of("%", {rest, divisor}, part);
  Symbol& q = symbols_[quotient.atoms()[0]];
  Symbol& r = symbols_[remainder.atoms()[0]];
  q.partner = remainder.atoms()[0];
  r.partner = quotient.atoms()[0];
  const ir::ExprPtr above = expression(rest);
  const ir::ExprPtr below = expression(divisor);
  if (above && below) {
    q.expr = ir::binary(above->type, "/", above, below);
    r.expr = ir::binary(above->type, "%", above, below);
  }
  if (is_plain) {
    q.facts = {rest - divisor * quotient, divisor * quotient + divisor - 1 - rest};
    r.facts = {divisor - 1 - remainder};
  }
  if (by > 0 && *by % 32 == 0) q.varies &= ~kLanes;
  return {whole + quotient, remainder};
}

unsigned Symbols::varies(const Polynomial& value) const {
  unsigned along = 0;
  for (const int id : value.atoms()) along |= symbols_[id].varies;
  return along;
}

bool Symbols::changes_in(const Polynomial& value, const ir::Statement* loop) const {
  return std::ranges::any_of(value.atoms(), [&](int id) { return symbols_[id].loops.contains(loop); });
}

ir::ExprPtr Symbols::expression(const Polynomial& value) const {
  ir::ExprPtr sum;
  for (const bool is_negative : {false, true}) {
    for (const auto& [factors, coefficient] : std::views::reverse(value.terms())) {
      if ((coefficient < 0) != is_negative) continue;
      ir::ExprPtr product =
          std::abs(coefficient) != 1 || factors.empty() ? ir::integer(std::abs(coefficient)) : nullptr;
      for (const int id : factors) {
        const ir::ExprPtr& factor = symbols_[id].expr;
        if (!factor) return nullptr;
        product = product ? ir::binary(factor->type, "*", product, factor) : factor;
      }
      sum = sum           ? ir::binary(sum->type, is_negative ? "-" : "+", sum, product)
            : is_negative ? ir::unary("-", product)
                          : product;
    }
  }
  return sum ? sum : ir::integer(0);
}

bool Symbols::is_natural(const Polynomial& value, const Facts& facts) const {
  return Prover(*this, facts, {value}).holds(value);
}

std::set<int> Symbols::determined(std::vector<Polynomial> values, const Facts& facts,
                                  const std::function<bool(int)>& known) const {
  Prover prover(*this, facts, values);
  Decoder decoder(prover, known);
  values.insert(values.end(), facts.zeros.begin(), facts.zeros.end());
  for (std::size_t before = 1; before != decoder.found.size();) {
    before = decoder.found.size();
    for (const Polynomial& value : values) decoder.decode(value);
    for (const int id : std::set(decoder.found)) {
      const Symbol& symbol = symbols_[id];
      if (symbol.partner >= 0 && decoder.is_known(symbol.partner) &&
          decoder.unknown_part(symbol.divisor).size() == 0)
        decoder.decode(symbol.dividend);
    }
  }
  return std::move(decoder.found);
}

}  // namespace adtool::analysis

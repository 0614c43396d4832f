#include "normal_form.h"

#include <algorithm>
#include <set>

namespace ad::detail::verify::structure {
namespace {

// Slices of slices can multiply the indexings at which a node is seen.
constexpr std::size_t kFormsForEachNode = 256;
constexpr std::size_t kMostForms = std::size_t{1} << 24;
constexpr int kMostGuesses = 8;
constexpr Count kMostGuessedParts = 16;

std::set<Count> lengths_of_sums(const Graph& graph, Id array) {
  std::set<Count> lengths;
  std::vector<bool> is_needed(array + 1);
  is_needed[array] = true;
  for (Id id = array + 1; id-- > 0;) {
    if (!is_needed[id]) continue;
    if (graph[id].op == Op::kSum) lengths.insert(graph[id].length);
    for (const Id operand : graph[id].operands) {
      if (operand != kNoId) is_needed[operand] = true;
    }
  }
  return lengths;
}

// A cut among the distinct positions of a broadcast, as a cut among all of them.
std::optional<Cut> lifted(const Cut& cut, const Indexing& spread) {
  Count place = 1;
  for (std::size_t i = spread.modes().size(); i-- > 0; place *= spread.modes()[i].size) {
    const auto [size, stride] = spread.modes()[i];
    if (stride != 0 && cut.boundary % stride == 0 && cut.period % stride == 0 &&
        size * stride % cut.period == 0) {
      return Cut{cut.period / stride * place, cut.boundary / stride * place};
    }
  }
  return std::nullopt;
}

}  // namespace

bool NormalForms::are_equal(Id a, Id b) {
  depth_ = 0;
  const Count count = graph_[a].count;
  if (count != graph_[b].count) return false;
  while (a != b && !are_equal(a, b, Indexing::identity(count))) {
    if (cuts_.size() == cuts_in_forms_ && !guess_cuts(a, b)) return false;
    forms_.clear();
    cuts_in_forms_ = cuts_.size();
  }
  return true;
}

// A sum of a length that only one side has may be one of several equal parts of a longer sum on the other.
bool NormalForms::guess_cuts(Id a, Id b) {
  if (guesses_ == kMostGuesses) return false;
  ++guesses_;
  const std::array lengths{lengths_of_sums(graph_, a), lengths_of_sums(graph_, b)};
  for (const int side : {0, 1}) {
    for (const Count part : lengths[side]) {
      if (lengths[1 - side].contains(part)) continue;
      for (const Count whole : lengths[1 - side]) {
        if (whole % part != 0 || whole / part > kMostGuessedParts) continue;
        for (Count start = 0; start + part < whole; start += part) {
          cuts_.try_emplace({whole, Indexing(start, {{whole - start, 1}}).hash()}, Cut{whole - start, part});
        }
        if (cuts_.size() != cuts_in_forms_) return true;
      }
    }
  }
  return false;
}

bool NormalForms::are_equal(Id a, Id b, const Indexing& indexing) {
  const Form left = form(a, indexing);
  const Form right = form(b, indexing);
  if (left.hash == right.hash) return true;
  const std::optional<Cut> cut = left.cut ? left.cut : right.cut;
  const auto part_is_equal = [&](bool is_first) {
    const std::optional<Indexing> part = compose(indexing, cut->part(is_first, indexing.count()));
    return part && are_equal(a, b, *part);
  };
  return cut && part_is_equal(true) && part_is_equal(false);
}

NormalForms::Form NormalForms::opaque(std::uint64_t array_hash, const Indexing& indexing) const {
  return {field_.random(array_hash, indexing.hash())};
}

NormalForms::Form NormalForms::form(Id array, Indexing indexing) {
  for (const Node* node = &graph_[array]; node->op == Op::kView || node->op == Op::kWrite;
       node = &graph_[array]) {
    if (node->op == Op::kView) {
      std::optional<Indexing> direct = compose(node->indexing, indexing);
      if (!direct) break;
      array = node->operands[0];
      indexing = *std::move(direct);
      continue;
    }
    Overlap where = overlap(node->indexing, indexing);
    if (where.kind == Overlap::Kind::kUnclear) break;
    array = node->operands[where.kind == Overlap::Kind::kInside ? 1 : 0];
    if (where.kind == Overlap::Kind::kInside) indexing = std::move(where.inside);
  }
  if (graph_[array].op == Op::kConstant) return {field_.constant(graph_[array].number)};

  Key key{array, std::move(indexing)};
  if (const auto place = forms_.find(key); place != forms_.end()) return place->second;
  if (++values_computed_ > std::min(kMostForms, kFormsForEachNode * graph_.size() + 4096) ||
      ++depth_ > kDeepest) {
    throw OutOfReach{"the graphs are too deep or too finely sliced for normal forms"};
  }
  const Form result = of_node(array, key.indexing);
  --depth_;
  forms_.emplace(std::move(key), result);
  return result;
}

NormalForms::Form NormalForms::of_node(Id array, const Indexing& indexing) {
  const Node& node = graph_[array];
  const auto tag = static_cast<std::uint64_t>(node.op);
  switch (node.op) {
    case Op::kSymbol:
    case Op::kNumbers:
    case Op::kPosition:
      return opaque(mix(tag, node.length), indexing);
    case Op::kView:
      return opaque(mix(tag, form(node.operands[0], node.indexing).hash), indexing);
    case Op::kWrite: {
      const std::uint64_t parts = mix(hash(node.operands[0]), hash(node.operands[1]));
      return {opaque(mix(mix(tag, parts), node.indexing.hash()), indexing).hash,
              overlap(node.indexing, indexing).cut};
    }
    case Op::kSum:
    case Op::kMax:
    case Op::kArgMax:
      return of_reduction(node, indexing);
    default:
      return of_function(node, indexing);
  }
}

NormalForms::Form NormalForms::of_function(const Node& node, const Indexing& indexing) {
  std::array<Residue, 3> hashes{};
  std::optional<Cut> cut;
  for (std::size_t i = 0; i < hashes.size() && node.operands[i] != kNoId; ++i) {
    const Id operand = node.operands[i];
    const Form part =
        form(operand, graph_[operand].count == 1 ? Indexing(0, {{indexing.count(), 0}}) : indexing);
    hashes[i] = part.hash;
    if (!cut) cut = part.cut;
  }
  return {field_.apply(node.op, hashes[0], hashes[1], hashes[2]), cut};
}

// Repeats are taken out first, or each product would add its dimensions to those of all that come before it.
NormalForms::Form NormalForms::of_reduction(const Node& node, const Indexing& indexing) {
  std::vector<Mode> rows;
  std::vector<Mode> spread = indexing.modes();
  Count place = 1;
  for (std::size_t i = spread.size(); i-- > 0;) {
    if (spread[i].stride == 0) continue;
    rows.insert(rows.begin(), {spread[i].size, spread[i].stride * node.length});
    spread[i].stride = std::exchange(place, place * spread[i].size);
  }
  return of_runs(node, {indexing.offset() * node.length, rows}, Indexing::identity(node.length), {0, spread});
}

// Reduces the part `run` of each run that starts at `rows`. `spread` puts the repeats back.
NormalForms::Form NormalForms::of_runs(const Node& node, const Indexing& rows, const Indexing& run,
                                       const Indexing& spread) {
  const Count length = run.count();
  const auto tag = static_cast<std::uint64_t>(node.op);
  if (const auto cut = cuts_.find({node.length, run.hash()}); cut != cuts_.end() && node.op != Op::kArgMax) {
    const std::optional<Indexing> first = compose(run, cut->second.part(true, length));
    const std::optional<Indexing> second = compose(run, cut->second.part(false, length));
    if (first && second) {
      const Form head = of_runs(node, rows, *first, spread);
      const Form tail = of_runs(node, rows, *second, spread);
      const std::array both{head.hash, tail.hash};
      return {node.op == Op::kSum ? plus(head.hash, tail.hash) : field_.choose(node.op, both.data(), 2),
              head.cut ? head.cut : tail.cut};
    }
  }

  std::vector<Mode> modes = rows.modes();
  modes.insert(modes.end(), run.modes().begin(), run.modes().end());
  const Form terms = form(node.operands[0], {rows.offset() + run.offset(), modes});
  Form result = opaque(mix(mix(tag, length), terms.hash), spread);
  if (!terms.cut) return result;
  const Cut& cut = *terms.cut;
  if (cut.period % length == 0 && cut.boundary % length == 0) {
    result.cut = lifted({cut.period / length, cut.boundary / length}, spread);
  } else if (length % cut.period == 0) {
    cuts_.try_emplace({node.length, run.hash()}, cut);
  }
  return result;
}

}  // namespace ad::detail::verify::structure

// Proves arrays equal without looking at their elements, so that the cost does not depend on their sizes.
//
// The form of an array at an indexing is a hash of the function from positions to values. Indexings are
// pushed down to the symbols, which removes views, copies, slices and transpositions. Element-wise arithmetic
// is done on the hashes in the field, which removes its order and grouping. Where one sum runs over pieces,
// every sum of that length is cut in the same places, which removes the difference between joined and
// separate products.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "field.h"

namespace ad::detail::verify::structure {

// Recurses as deep as the graph is long. Throws OutOfReach past its limits.
class NormalForms {
 public:
  static constexpr int kDeepest = 400'000;

  NormalForms(const Graph& graph, Field& field) : graph_(graph), field_(field) {}

  // False means only that this method cannot tell.
  bool are_equal(Id a, Id b);
  Residue hash(Id array) { return form(array, Indexing::identity(graph_[array].count)).hash; }
  [[nodiscard]] std::size_t values_computed() const { return values_computed_; }

 private:
  struct Form {
    Residue hash;
    std::optional<Cut> cut = {};  // its parts would have simpler forms
  };
  struct Key {
    Id array;
    Indexing indexing;
    bool operator==(const Key&) const = default;
  };
  struct KeyHash {
    std::size_t operator()(const Key& key) const { return mix(key.array, key.indexing.hash()); }
  };

  bool are_equal(Id a, Id b, const Indexing& indexing);
  bool guess_cuts(Id a, Id b);
  Form form(Id array, Indexing indexing);
  Form opaque(std::uint64_t array_hash, const Indexing& indexing) const;
  Form of_node(Id array, const Indexing& indexing);
  Form of_function(const Node& node, const Indexing& indexing);
  Form of_reduction(const Node& node, const Indexing& indexing);
  Form of_runs(const Node& node, const Indexing& rows, const Indexing& run, const Indexing& spread);

  const Graph& graph_;
  Field& field_;
  std::unordered_map<Key, Form, KeyHash> forms_;
  // By the length of a reduction and the part of it. Any cut is right, and both sides need the same ones.
  std::map<std::pair<Count, std::uint64_t>, Cut> cuts_;
  std::size_t cuts_in_forms_ = 0;  // how many there were when `forms_` was last empty
  std::size_t values_computed_ = 0;
  int guesses_ = 0;
  int depth_ = 0;
};

}  // namespace ad::detail::verify::structure

// Writes a chain as a kernel's two bodies, its plain form, and the functions that launch it.
#include <ranges>

#include "adtool/ir/text.h"
#include "optimize/chain.h"

namespace adtool::optimize {

using namespace ir;
using Kind = Node::Kind;

namespace {

int size_of_expression(const ExprPtr& expr) {
  int size = 0;
  for_each_node(expr, [&](const ExprPtr& node) { size += node->kind == ExprKind::kAddressOf ? 0 : 1; });
  return size;
}

// Drops the variables that nothing reads, and puts short temporaries into their one use.
void tidy(Block& body) {
  constexpr int kLongestFolded = 12;
  Mentions mentions;
  Block kept;
  for (Statement& statement : std::views::reverse(body)) {
    if (statement.kind == StatementKind::kDeclare && !mentions.contains(statement.variable)) continue;
    count_mentions(statement, mentions);
    kept.push_back(std::move(statement));
  }
  body.clear();
  std::map<const Variable*, ExprPtr> folded;
  for (Statement& statement : std::views::reverse(kept)) {
    rewrite(statement, [&](const ExprPtr& node) {
      const auto found = folded.find(node->variable);
      return found != folded.end() ? found->second : nullptr;
    });
    const bool is_temporary = statement.kind == StatementKind::kDeclare && statement.variable->is_temporary;
    if (is_temporary &&
        (is_place(statement.value) ||
         (mentions[statement.variable] == 1 && size_of_expression(statement.value) <= kLongestFolded))) {
      folded[statement.variable] = statement.value;
    } else {
      body.push_back(std::move(statement));
    }
  }
}

ExprPtr sum_of(const Type* element, const std::vector<ExprPtr>& terms) {
  ExprPtr sum = terms[0];
  for (const ExprPtr& term : terms | std::views::drop(1)) {
    const bool is_negated = term->kind == ExprKind::kUnary;
    sum = binary(element, is_negated ? "-" : "+", sum, is_negated ? term->operands[0] : term);
  }
  return sum;
}

std::string list_of_holes(std::size_t first, std::size_t count) {
  std::string list;
  for (std::size_t i = first; i < first + count; ++i) list += (i > first ? ", " : "") + hole(Hole::kValue, i);
  return list;
}

class Writer {
 public:
  Writer(Context& context, const Chain& chain)
      : module_(context.module),
        library_(context.library),
        chain_(chain),
        inputs_(chain.inputs()),
        element_(library_.opaque("T")),
        result_(chain.outputs.size() == 1 ? chain.tensor
                                          : library_.array(chain.tensor, chain.outputs.size())) {
    // The verifier finds an adjoint by its operand's name, so these names must need no change.
    std::set<std::string> taken = {"result", "saved", "row", "T", "Tensor", "ad", "std"};
    for (const int id : inputs_) {
      const std::string& wish = node(id).name;
      const std::string base = wish.starts_with("d_") || wish.starts_with("plain_") ? "in_" + wish : wish;
      std::string name = base;
      for (int n = 2; !taken.insert(name).second; ++n) name = base + '_' + std::to_string(n);
      names_[id] = name;
    }
  }

  const Function* run(Kernel& kernel) {
    std::string stem = chain_.stem;
    const auto is_taken = [&] {
      return module_.taken_names.contains("fused_" + stem) || module_.taken_names.contains("plain_" + stem) ||
             module_.taken_names.contains("fused_" + stem + "_backward");
    };
    for (int n = 2; is_taken(); ++n) stem = chain_.stem + '_' + std::to_string(n);
    kernel.name = module_.claim_name(camel_case(stem) + "Kernel");
    kernel.forward = forward_body();
    kernel.backward = backward_body();
    kernel.plain = plain_form(module_.claim_name("plain_" + stem));
    return launches(kernel, module_.claim_name("fused_" + stem),
                    module_.claim_name("fused_" + stem + "_backward"));
  }

 private:
  [[nodiscard]] const Node& node(int id) const { return chain_.nodes[id]; }
  [[nodiscard]] int count() const { return static_cast<int>(chain_.nodes.size()); }

  Function* function(const std::string& name, const Type* result = void_type()) {
    return module_.add(Function{.name = name,
                                .scope = module_.home,
                                .result = result,
                                .has_body = true,
                                .is_generated = true,
                                .is_tidy = true});
  }

  const Variable* local(const Node& each, const std::string& prefix, const Type* type) {
    return module_.add(Variable{.name = prefix + (each.is_named ? own_name(each) : each.name),
                                .type = type,
                                .is_users = each.is_named && prefix.empty(),
                                .is_temporary = !each.is_named});
  }

  // As a body takes an input or an output.
  const Type* type_in_body(const Node& each) {
    if (each.kind == Kind::kNumber)
      return each.value->type->is_enumeration ? library_.opaque("ad::DType") : double_type();
    if (each.kind != Kind::kChunks && each.kind != Kind::kJoined) return element_;
    const std::size_t pieces = each.kind == Kind::kChunks ? each.call->type->length : each.operands.size();
    return module_.add(Type{.kind = TypeKind::kArray,
                            .spelling = concat("ad::kernel::Chunks<T, ", std::to_string(pieces), ", ",
                                               std::to_string(each.dim), '>'),
                            .wrapper = "ad::kernel::Chunks",
                            .element = element_,
                            .length = pieces});
  }

  [[nodiscard]] std::string own_name(const Node& each) const {
    const auto is_same = [&](const auto& input) { return input.second == each.name; };
    return (std::ranges::any_of(names_, is_same) ? "new_" : "") + each.name;
  }

  [[nodiscard]] std::string output_name(int id) const {
    return node(id).is_named ? own_name(node(id)) : "result";
  }

  [[nodiscard]] Values around(const Node& each) const {
    Values values{element_, row_, {}};
    for (const int operand : each.operands) values.operands.push_back(values_[operand]);
    return values;
  }

  // Takes the inputs and computes all values. With `stores`, an output is computed into its parameter.
  Function* start_body(const std::string& name, bool stores) {
    Function* body = function(name);
    values_.assign(count(), nullptr);
    if (std::ranges::any_of(chain_.nodes, [](const Node& each) { return each.operation.is_reduction; })) {
      body->parameters.push_back(module_.parameter("row", library_.opaque("ad::kernel::Row<T>")));
      row_ = use(body->parameters.back());
    }
    for (const int id : inputs_) {
      body->parameters.push_back(module_.parameter(names_[id], type_in_body(node(id))));
      values_[id] = use(body->parameters.back());
    }
    for (const int id : stores ? chain_.outputs : std::vector<int>()) {
      body->parameters.push_back(
          module_.reference(output_name(id), type_in_body(node(id)), false, Storage::kParameter));
      values_[id] = named(body->parameters.back());
    }
    for (int id = 0; id < count(); ++id) {
      const Node& each = node(id);
      if (each.kind == Kind::kConstant) values_[id] = each.value;
      for (std::size_t i = 0; stores && each.kind == Kind::kJoined && i < each.operands.size(); ++i)
        body->body.push_back(assign(piece(values_[id], i), values_[each.operands[i]]));
      if (each.kind != Kind::kPiece && each.kind != Kind::kOperation) continue;
      const ExprPtr value = each.kind == Kind::kPiece ? piece(values_[each.operands[0]], each.piece)
                                                      : value_of(each.operation, around(each));
      if (values_[id]) {
        body->body.push_back(assign(values_[id], value));
      } else {
        body->body.push_back(declare(local(each, "", element_), value));
        values_[id] = use(body->body.back().variable);
      }
    }
    return body;
  }

  static ExprPtr piece(const ExprPtr& chunks, std::size_t i) {
    return element(chunks, integer(static_cast<std::int64_t>(i)));
  }

  const Function* forward_body() {
    Function* body = start_body("forward", true);
    tidy(body->body);
    return body;
  }

  const Function* backward_body() {
    Function* body = start_body("backward", false);
    std::vector<std::vector<ExprPtr>> terms(count());
    for (const int id : chain_.outputs) {
      const bool is_read_again = std::ranges::any_of(
          chain_.nodes, [&](const Node& each) { return std::ranges::count(each.operands, id) > 0; });
      body->parameters.push_back(
          module_.parameter("d_" + output_name(id) + (is_read_again ? "_out" : ""), type_in_body(node(id))));
      terms[id].push_back(use(body->parameters.back()));
    }
    std::map<int, ExprPtr> adjoints;
    for (const int id : inputs_) {
      if (!node(id).is_active) break;
      body->parameters.push_back(
          module_.reference("d_" + names_[id], type_in_body(node(id)), false, Storage::kParameter));
      adjoints[id] = named(body->parameters.back());
    }
    Block stores;
    for (int id = count(); id-- > 0;) {
      const Node& each = node(id);
      if (terms[id].empty() || !each.is_active) continue;
      ExprPtr adjoint = sum_of(element_, terms[id]);
      if (each.kind == Kind::kTensor || each.kind == Kind::kPiece) {
        const bool is_piece = each.kind == Kind::kPiece;
        stores.insert(
            stores.begin(),
            assign(is_piece ? piece(adjoints[each.operands[0]], each.piece) : adjoints[id], adjoint));
        continue;
      }
      const bool is_negated = !each.is_named && adjoint->kind == ExprKind::kUnary;
      if (is_negated) adjoint = adjoint->operands[0];
      if (!is_place(adjoint)) {
        body->body.push_back(declare(local(each, "d_", element_), adjoint));
        adjoint = use(body->body.back().variable);
      }
      Values values = around(each);
      values.result = values_[id];
      values.adjoint = adjoint;
      for (std::size_t i = 0; i < each.operands.size(); ++i) {
        if (!node(each.operands[i]).is_active || !is_differentiable(each.operation, i)) continue;
        const ExprPtr term =
            each.kind == Kind::kJoined ? piece(adjoint, i) : term_of(each.operation, values, i);
        terms[each.operands[i]].push_back(is_negated ? unary("-", term) : term);
      }
    }
    append(body->body, std::move(stores));
    tidy(body->body);
    return body;
  }

  // With `reads`, a tensor that the derivative does not read is a Spec.
  std::vector<const Variable*> host_parameters(const Reads* reads = nullptr) {
    std::vector<const Variable*> parameters;
    for (const int id : inputs_) {
      const bool is_spec = reads != nullptr && !reads->by_kernel[id];
      parameters.push_back(
          node(id).kind == Kind::kNumber
              ? module_.parameter(names_[id], node(id).value->type)
              : library_.tensor_parameter(names_[id], is_spec ? library_.spec() : chain_.tensor));
    }
    return parameters;
  }

  [[nodiscard]] ExprPtr plain_value(const Node& each) const {
    std::vector<ExprPtr> given = around(each).operands;
    if (each.kind == Kind::kPiece) return piece(given[0], each.piece);
    if (each.kind == Kind::kJoined) {
      return runtime_call(
          chain_.tensor,
          concat("ad::cat({", list_of_holes(0, given.size()), "}, ", std::to_string(each.dim), ')'), given);
    }
    std::vector<ExprPtr> operands = each.call->operands;
    for (std::size_t i = 0; i < given.size(); ++i)
      operands[each.operation.arguments[i]] = is_handle(given[i]->type) ? address_of(given[i]) : given[i];
    if (!each.operation.drops_dim) return with_operands(each.call, std::move(operands));
    operands.back() = literal(bool_type(), "true");
    Expr kept = *with_operands(each.call, std::move(operands));
    kept.text = call_pattern("ad::" + each.operation.name, *kept.callee, 0, kept.operands.size());
    return make(std::move(kept));
  }

  const Function* plain_form(const std::string& name) {
    Function* plain = function(name, result_);
    plain->parameters = host_parameters();
    values_.assign(count(), nullptr);
    for (std::size_t i = 0; i < inputs_.size(); ++i) values_[inputs_[i]] = named(plain->parameters[i]);
    for (int id = 0; id < count(); ++id) {
      const Node& each = node(id);
      if (each.kind == Kind::kConstant) values_[id] = each.value;
      if (each.kind == Kind::kChunks) {
        const ExprPtr cut = with_operands(each.call, {address_of(values_[id]), integer(each.dim)});
        plain->body.push_back(declare(module_.local("chunk_" + names_[id], cut->type), cut));
      } else if (!each.is_input() && each.kind != Kind::kConstant) {
        plain->body.push_back(declare(local(each, "", chain_.tensor), plain_value(each)));
      } else {
        continue;
      }
      values_[id] = use(plain->body.back().variable);
    }
    std::vector<ExprPtr> results;
    results.reserve(chain_.outputs.size());
    for (const int id : chain_.outputs) results.push_back(values_[id]);
    plain->body.push_back(return_value(
        results.size() == 1 ? results[0]
                            : runtime_call(result_, '{' + list_of_holes(0, results.size()) + '}', results)));
    tidy(plain->body);
    return plain;
  }

  const Function* launches(Kernel& kernel, const std::string& name, const std::string& backward_name) {
    const auto given = [](const Function& launch) {
      std::vector<ExprPtr> operands;
      std::ranges::transform(launch.parameters, std::back_inserter(operands), named);
      return operands;
    };
    const std::size_t operands = inputs_.size();
    const std::string start =
        concat('<', kernel.name, ">(", kernel.plain->name, ", {", list_of_holes(0, operands), '}');
    Function* forward = function(name, result_);
    forward->parameters = host_parameters();
    forward->body = {
        return_value(runtime_call(result_, "ad::kernel::forward" + start + ')', given(*forward)))};
    kernel.launch = forward;

    const Reads reads = reads_of(chain_);
    Function* backward = function(backward_name);
    backward->parameters = host_parameters(&reads);
    backward->parameters.push_back(module_.parameter("d_result", result_));
    std::vector<std::string> rule;
    rule.reserve(2 * operands + 1);
    for (const int id : inputs_)
      rule.push_back((node(id).kind == Kind::kNumber || reads.by_kernel[id] ? "" : "spec:") + names_[id]);
    rule.emplace_back("d_result");
    for (const int id : inputs_) {
      if (!node(id).is_active) break;
      rule.push_back("d_" + names_[id]);
      backward->parameters.push_back(module_.parameter(rule.back(), library_.opaque("ad::Adjoint")));
    }
    backward->body = {evaluate(
        runtime_call(void_type(),
                     concat("ad::kernel::backward", start, ", std::move(", hole(Hole::kValue, operands),
                            "), {", list_of_holes(operands + 1, rule.size() - operands - 1), "})"),
                     given(*backward)))};
    kernel.launch_backward = backward;

    std::vector<const Variable*> parameters;
    for (const Variable* parameter : host_parameters()) {
      Variable* own = module_.add(*parameter);
      own->is_constant = !node(inputs_[parameters.size()]).is_active;
      parameters.push_back(own);
    }
    Function* known = library_.with_rule(name, std::move(parameters), result_, backward_name, rule);
    known->kernel = &kernel;
    return known;
  }

  Module& module_;
  Library& library_;
  const Chain& chain_;
  std::vector<int> inputs_;
  std::map<int, std::string> names_;  // of the inputs
  const Type *element_, *result_;
  ExprPtr row_;
  std::vector<ExprPtr> values_;  // of the nodes, in the function that is being written
};

}  // namespace

const Function* write_kernel(Context& context, const Chain& chain, const std::string& description) {
  const auto kernel = std::make_shared<Kernel>(Kernel{.name = "", .description = description});
  context.changes.kernels.push_back(kernel);
  return Writer(context, chain).run(*kernel);
}

}  // namespace adtool::optimize

#include "transform/kernels/backward_kernel.h"

#include <algorithm>
#include <memory>

#include "adtool/ir/text.h"
#include "transform/kernels/finish.h"
#include "transform/kernels/flatten.h"
#include "transform/kernels/sweep.h"

namespace adtool::transform::kernels {

using namespace ir;

namespace {

constexpr std::int64_t kMostSharedBytes = 48 << 10;

ExprPtr text(const std::string& name) {
  return literal(deduced_type(), '"' + name + '"');
}

class Writer {
 public:
  Writer(Module& module, const Request& request, Refusals& refusals)
      : module_(module), request_(request), kernel_(*request.kernel), refusals_(refusals) {}

  BackwardKernel run(const std::string& name) {
    body_ = flatten(module_, kernel_, arguments(), refusals_);
    Memories memories(body_);
    if (refusals_.empty()) find_active(memories);
    if (!refusals_.empty()) return {};

    // The first plans change the kernel, by what they find that the second ones need.
    Cursors cursors;
    {
      Survey survey(body_, memories, active_, request_.block);
      check_threads(survey, refusals_);
      const ReplayPlan replays(module_, survey, cursors, refusals_);
      find_wide(memories, AddPlan(module_, survey));
    }
    if (!refusals_.empty()) return {};
    Adjoints adjoints(module_, memories, wide_);
    adjoints.mirror_pointers(body_, active_);
    insert_cursors(cursors, body_);
    Survey survey(body_, memories, active_, request_.block);
    const ReplayPlan replays(module_, survey, cursors, refusals_);
    const AddPlan adds(module_, survey);
    for (const Sum& sum : adds.sums()) {
      if (sum.is_crowded) crowded_.insert(memories.of(sum.place));
    }

    Pruning pruning{memories};
    Variables exchanged;
    for (const Survey::Traffic& traffic : survey.traffic) {
      const Variable* adjoint =
          active_.contains(traffic.memory) ? adjoints.of(traffic.memory) : traffic.memory;
      if (adjoint != traffic.memory) pruning.outputs.insert(adjoint);
      if (!traffic.writes.empty()) exchanged.insert({traffic.memory, adjoint});
    }
    Block code = Sweep(module_, survey, replays, adds, adjoints, pruning, refusals_).block(body_);
    result_.dimensions = survey.accesses.dimensions();
    add_totals(adjoints, pruning, code);
    prune(pruning, code, {});
    code.insert(code.begin(), block_barrier());
    const Block prologue = shared_memory(memories, adjoints, code);
    code.insert(code.begin(), prologue.begin(), prologue.end());
    finish(memories, exchanged, code);
    if (!refusals_.empty()) return {};
    write_function(name, survey, adjoints, std::move(code));
    return result_;
  }

 private:
  // The backward kernel's own parameters, as what the forward kernel's stand for.
  std::vector<ExprPtr> arguments() {
    for (std::size_t i = 0; i < kernel_.parameters.size(); ++i) {
      Variable* own = module_.add(*kernel_.parameters[i]);
      own->is_restrict = false;
      if (request_.parameters[i].has_offset) own = module_.parameter(own->name + "_offset", offset_type());
      parameters_.push_back(own);
    }
    std::vector<ExprPtr> all;
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      const Request::Parameter& given = request_.parameters[i];
      const ExprPtr base = use(parameters_[given.base >= 0 ? given.base : i]);
      all.push_back(
          convert(kernel_.parameters[i]->type, given.has_offset ? offset(base, use(parameters_[i])) : base));
    }
    return all;
  }

  void find_active(Memories& memories) {
    Variables sources;
    Variables outputs;
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      if (const int alias = request_.parameters[i].alias; alias >= 0)
        memories.join(parameters_[alias], parameters_[i]);
    }
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      if (!request_.parameters[i].is_active || request_.parameters[i].base >= 0) continue;
      sources.insert(memories.of(parameters_[i]));
      if (memories.is_stored(parameters_[i])) outputs.insert(memories.of(parameters_[i]));
    }
    const Variables varied = memories.varied(body_, sources);
    check_statements(body_, memories, varied, refusals_);
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      const Request::Parameter& given = request_.parameters[i];
      if (!given.is_active && given.base < 0 && varied.contains(memories.of(parameters_[i]))) {
        refuse(
            refusals_, parameters_[i]->where,
            concat(
                kernel_.display, ": '", parameters_[i]->name,
                "' has no adjoint, but it takes differentiable values or stands in for memory that has one"),
            "let it be differentiable");
      }
    }
    active_ = memories.useful(body_, varied, outputs);
  }

  // A sum of many terms stalls in 16 bits.
  void find_wide(const Memories& memories, const AddPlan& adds) {
    for (const Sum& sum : adds.sums()) {
      const Type* number = number_in(sum.place->type);
      if (sum.method == Sum::Method::kPlain || number == nullptr || !is_narrow(number)) continue;
      const Variable* memory = memories.of(sum.place);
      wide_.insert(memory);
      const Type* declared = is_pointer(memory->type) ? memory->type->element : memory->type;
      while (is_c_array(declared)) declared = declared->element;
      if (memories.is_cast(memory) || !is_narrow(declared) || is_dynamic_shared(memory) ||
          (!memory->is_shared && memories.is_stored(memory))) {
        refuse(refusals_, where_is(*sum.statement),
               "a read of 16-bit numbers from '" + memory->name +
                   "' that other threads may make too: their adjoints need a sum in float",
               "read them one by one from a parameter that the kernel does not write, or from a shared array "
               "of fixed size");
      }
    }
  }

  // The adjoints of the parameters that are no pointers.
  void add_totals(Adjoints& adjoints, Pruning& pruning, Block& code) {
    result_.parameters.resize(parameters_.size());
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      const Variable* parameter = parameters_[i];
      const bool is_active = active_.contains(parameter);
      if (is_pointer(parameter->type) ||
          !(is_active || (request_.is_entry && request_.parameters[i].is_active)))
        continue;
      const Variable* part = adjoints.of(parameter);
      const Variable* total = result_.parameters[i].adjoint =
          module_.parameter("d_" + parameter->name, pointer_to(part->type));
      if (!is_active) continue;
      pruning.outputs.insert(total);
      code.insert(code.begin(), declare(part, adjoints.zero(part->type)));
      const std::size_t start = code.size();
      for_each_real(deref(use(total)), use(part), [&](const ExprPtr& to, const ExprPtr& term) {
        code.push_back(evaluate(helper("add_block", void_type(), "v", {address_of(to), term})));
      });
      code[start].remark = concat("Block sum: all threads have the same ", parameter->name, ".");
    }
  }

  // Declares the shared memory that `code` uses, and clears the adjoints among it.
  Block shared_memory(const Memories& memories, Adjoints& adjoints, const Block& code) {
    const auto is_used = [&](const Variable* variable) {
      return std::ranges::any_of(code, [&](const Statement& each) { return mentions(each, variable); });
    };
    Block declarations;
    Block clears;
    std::int64_t bytes = 0;
    const auto add = [&](const Variable* variable) {
      if (variable->storage != Storage::kGlobal) declarations.push_back(declare(variable));
      bytes += is_dynamic_shared(variable) ? 0 : analysis::width_of(variable->type);
    };
    for (const Variable* each : memories.shared()) {
      const Variable* adjoint =
          active_.contains(memories.of(each)) && is_used(adjoints.of(each)) ? adjoints.of(each) : nullptr;
      if (is_used(each) || (adjoint != nullptr && is_dynamic_shared(each))) add(each);
      if (is_dynamic_shared(each) && shared_bytes_ == nullptr)
        shared_bytes_ = module_.parameter("shared_bytes", size_type());
      if (adjoint != nullptr && is_dynamic_shared(each)) {
        clears.push_back(
            declare(adjoint, helper("shared_adjoint", adjoint->type, "v",
                                    {address_of(element(use(each), integer(0))), use(shared_bytes_)})));
      } else if (adjoint != nullptr) {
        add(adjoint);
        clears.push_back(evaluate(helper("clear_shared", void_type(), "r", {address_of(use(adjoint))})));
      }
    }
    if (bytes > kMostSharedBytes) {
      refuse(refusals_, kernel_.where,
             concat(kernel_.display, ": its shared arrays and their adjoints take ", std::to_string(bytes),
                    " bytes, and CUDA allows 49152"),
             "use dynamic shared memory");
    }
    append(declarations, std::move(clears));
    return declarations;
  }

  void describe_parameter(std::size_t index, const Survey& survey, Adjoints& adjoints, const Block& code) {
    const Memories& memories = survey.memories;
    Variable* parameter = parameters_[index];
    const Request::Parameter& given = request_.parameters[index];
    BackwardKernel::Parameter& use = result_.parameters[index];
    use.is_passed = request_.is_entry || std::ranges::any_of(code, [&](const Statement& each) {
                      return mentions(each, parameter);
                    });
    // A local variable takes the name of a parameter that the kernel changes.
    for_each_statement(code, [&](const Statement& each) {
      if (each.variable != nullptr && each.variable->is_temporary && each.variable->name == parameter->name &&
          each.value && ir::mentions(each.value, parameter))
        parameter->is_copied = true;
    });
    if (!is_pointer(parameter->type) || given.base >= 0) return;
    use.is_loaded = memories.is_loaded(parameter);
    use.is_stored = memories.is_stored(parameter);
    use.is_wide = wide_.contains(memories.of(parameter));
    for_each_statement(code, [&](const Statement& each) {
      for (const ExprPtr& place : written_places(each))
        use.is_stored_again =
            use.is_stored_again || (is_memory(place) && memories.of(place) == memories.of(parameter));
    });
    if (active_.contains(memories.of(parameter)) || (request_.is_entry && given.is_active))
      use.adjoint = adjoints.of(parameter);

    // The compiler may move accesses through a restricted pointer past a barrier.
    const bool is_alone = std::ranges::count(parameters_, memories.of(parameter),
                                             [&](const Variable* each) { return memories.of(each); }) == 1;
    const auto traffic = std::ranges::find(survey.traffic, parameter, &Survey::Traffic::memory);
    const bool is_exchanged = traffic != survey.traffic.end() && !traffic->writes.empty() &&
                              traffic->writes.size() + traffic->loads.size() > 1 &&
                              barrier_in(body_) != nullptr;
    parameter->is_restrict = !use.is_stored_again;
    if (use.adjoint == nullptr) return;
    const_cast<Variable*>(use.adjoint)->is_restrict = is_alone && !is_exchanged;
    const_cast<Variable*>(use.adjoint)->is_copied = std::ranges::any_of(code, [&](const Statement& each) {
      return each.variable != nullptr && each.variable->name == use.adjoint->name && each.value &&
             each.value->variable == use.adjoint;
    });
  }

  void write_function(const std::string& name, const Survey& survey, Adjoints& adjoints, Block code) {
    const std::int64_t threads = request_.block[0] * request_.block[1] * request_.block[2];
    Function* function = result_.function = module_.add(
        Function{.name = name,
                 .scope = request_.is_entry ? kernel_.scope : module_.home,
                 .where = kernel_.where,
                 .specifiers = concat("__global__ __launch_bounds__(",
                                      std::to_string(threads > 0 ? threads : kernel_.most_threads), ") "),
                 .has_body = true,
                 .is_generated = true,
                 .is_tidy = true,
                 .is_exported = request_.is_entry});
    std::vector<ExprPtr> values;
    std::vector<ExprPtr> shadows;
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      describe_parameter(i, survey, adjoints, code);
      if (result_.parameters[i].is_passed) function->parameters.push_back(parameters_[i]);
      values.push_back(use(parameters_[i]));
    }
    for (const BackwardKernel::Parameter& each : result_.parameters) {
      if (each.adjoint != nullptr) function->parameters.push_back(each.adjoint);
      shadows.push_back(each.adjoint != nullptr ? use(each.adjoint) : nullptr);
    }
    if (request_.is_entry) {
      function->body = launch_checks(result_, request_, values, shadows);
      function->body.push_back(
          dimension_check(result_, literal(deduced_type(), "gridDim"), literal(deduced_type(), "blockDim")));
    }
    append(function->body, std::move(code));
    tidy_kernel(*function, survey.memories);
    if (!request_.is_entry) add_copies(*function, survey.memories);
    result_.has_dynamic_shared = shared_bytes_ != nullptr;
    if (shared_bytes_ != nullptr) function->parameters.push_back(shared_bytes_);
  }

  void add_copies(Function& function, const Memories& memories) {
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      const Variable* adjoint = result_.parameters[i].adjoint;
      if (adjoint == nullptr || !is_real(adjoint->type->element) || is_narrow(adjoint->type->element) ||
          (is_pointer(parameters_[i]->type) && !(adjoint->is_restrict && crowded_.contains(parameters_[i]))))
        continue;
      result_.parameters[i].has_copies = true;
      function.parameters.push_back(module_.parameter(
          adjoint->name + "_copies", helper_type(module_, "Copies", spell(adjoint->type->element))));
      add_to_copies(function.body, memories, adjoint, function.parameters.back());
    }
  }

  Module& module_;
  const Request& request_;
  const Function& kernel_;
  Refusals& refusals_;
  std::vector<Variable*> parameters_;
  const Variable* shared_bytes_ = nullptr;
  Block body_;
  Variables active_, wide_, crowded_;
  BackwardKernel result_;
};

}  // namespace

BackwardKernel backward_kernel(Module& module, const Request& request, const std::string& name,
                               Refusals& refusals) {
  const Function& kernel = *request.kernel;
  if (!kernel.has_body) {
    refuse(refusals, kernel.where, kernel.display + ": its body is not visible", "include its definition");
    return {};
  }
  return Writer(module, request, refusals).run(name);
}

Block launch_checks(const BackwardKernel& kernel, const Request& request, const std::vector<ExprPtr>& values,
                    const std::vector<ExprPtr>& adjoints) {
  Block out;
  const auto require = [&](const std::vector<ExprPtr>& pointers, std::size_t first, const auto& differs) {
    std::vector<ExprPtr> operands = {text(kernel.function->name), pointers[first]};
    for (std::size_t i = 0; i < pointers.size() && pointers[first]; ++i) {
      if (i != first && pointers[i] && is_pointer(pointers[i]->type) && differs(i))
        operands.push_back(pointers[i]);
    }
    if (operands.size() > 2)
      out.push_back(evaluate(helper("require_distinct", void_type(), "v", std::move(operands))));
  };
  const auto family = [&](std::size_t i) {
    return request.parameters[i].alias >= 0 ? request.parameters[i].alias : static_cast<int>(i);
  };
  const std::vector<BackwardKernel::Parameter>& uses = kernel.parameters;
  for (std::size_t first = 0; first < uses.size(); ++first) {
    if (uses[first].is_stored)
      require(values, first,
              [&](std::size_t i) { return uses[i].is_stored ? i > first : uses[i].is_loaded; });
    if (uses[first].is_loaded || uses[first].is_stored)
      require(adjoints, first, [&](std::size_t i) {
        return i > first && family(i) != family(first) && (uses[i].is_loaded || uses[i].is_stored);
      });
  }
  return out;
}

Statement dimension_check(const BackwardKernel& kernel, ExprPtr grid, ExprPtr block) {
  const std::string name = concat("require_dimensions<", std::to_string(kernel.dimensions[1]), ", ",
                                  std::to_string(kernel.dimensions[0]), ">");
  return evaluate(
      helper(name, void_type(), "v", {text(kernel.function->name), std::move(grid), std::move(block)}));
}

Effects effects_of(Module& module, const Function& kernel) {
  const std::vector<const Variable*>& parameters = kernel.parameters;
  std::vector<ExprPtr> arguments;
  std::ranges::transform(parameters, std::back_inserter(arguments), use);
  Refusals refusals;
  const Block body = kernel.has_body ? flatten(module, kernel, arguments, refusals) : Block{};
  const Memories memories(body);
  Variables all;
  for (const Variable* each : parameters) all.insert(reaches_reals(each->type) ? memories.of(each) : each);
  check_statements(body, memories, memories.varied(body, all), refusals);
  const bool is_known = kernel.has_body && refusals.empty();

  Effects effects{{}, {}, std::vector<std::vector<std::size_t>>(parameters.size())};
  for (std::size_t from = 0; from < parameters.size(); ++from) {
    const Type* type = parameters[from]->type;
    effects.loads.push_back(is_known ? memories.is_loaded(parameters[from]) : holds_pointers(type));
    effects.stores.push_back(is_known ? memories.is_stored(parameters[from])
                                      : holds_pointers(type) && !type->const_element);
    if (!reaches_reals(type) || parameters[from]->is_constant) continue;
    const Variables varied = memories.varied(body, {memories.of(parameters[from])});
    for (std::size_t to = 0; to < parameters.size(); ++to) {
      if (!is_known || varied.contains(memories.of(parameters[to]))) effects.sources[to].push_back(from);
    }
  }
  return effects;
}

}  // namespace adtool::transform::kernels

// The C functions of a library that `adtool bind` has built, which python/adtool/_library.py calls.
#include <map>
#include <mutex>
#include <set>

#include <nlohmann/json.hpp>

#include "ad/ad.h"
#include "ad/detail/binding/function.h"
#include "binding/dlpack.h"
#include "tensor/body.h"
#include "tensor/layout.h"

namespace ad::detail::binding {
namespace {

constexpr int kInterface = 1;

enum class Request : std::uint8_t { kForward, kBackward, kShapes };

using Receiver = void (*)(const char* name, DLManagedTensor* tensor);

// A forward pass waits for its backward pass behind a token, a tensor that the caller saves. So it lives
// exactly as long as the caller's graph does.
struct Waiting {
  Loans loans;
  std::vector<const void*> addresses;  // of the arguments
  std::vector<std::string> result_names;
  std::unique_ptr<Pass> pass;
};

// The runtime has one stream and one default device, so calls take turns.
std::mutex mutex;
std::map<const void*, std::weak_ptr<Waiting>> waiting;  // by the token's address

nlohmann::json described(const Slot& slot) {
  constexpr std::array kKinds = {"tensor",  "memory", "real",   "integer", "bool",
                                 "numbers", "struct", "stream", "nothing"};
  return {{"name", slot.name},
          {"kind", kKinds.at(static_cast<std::size_t>(slot.kind))},
          {"has_adjoint", slot.has_adjoint},
          {"written", slot.written},
          {"dtype", name_of(slot.dtype)}};
}

// A name that starts with '#' is the seed of the result with that number, and one that ends with '=' a plain
// number.
struct Arguments {
  Arguments(Request request, Loans& loans, std::span<const char* const> names,
            const DLTensor* const* tensors) {
    Device device = kCpu;
    for (const std::string name : names) {
      const DLTensor& given = **tensors++;
      const Spec spec = spec_of(given);
      if (spec.device == kCuda) device = kCuda;
      if (name.ends_with('=')) {
        values[name.substr(0, name.size() - 1)] = from_host(given.data, {}, spec.dtype, kCpu);
      } else if (request == Request::kShapes) {
        values[name] = full(spec.shape, is_floating_point(spec.dtype) || spec.dtype == kBool ? 1 : 0,
                            {spec.dtype, spec.device});
      } else if (name.starts_with('#')) {
        seeds[std::stoul(name.substr(1))] = loans.borrow(given);
      } else {
        addresses.push_back(data_of(values[name] = loans.borrow(given)));
      }
    }
    set_default_device(device);
  }

  StateDict values;
  std::map<std::size_t, Tensor> seeds;
  std::vector<const void*> addresses;
};

void run_forward(const Function& function, const Arguments& arguments, Waiting& call) {
  Source source(arguments.values);
  call.pass = function.forward(source);
  for (const auto& [name, tensor] : arguments.values) {
    if (!source.used().contains(name)) throw Error("there is no field for '" + name + "'");
  }
  call.addresses = arguments.addresses;
  for (const auto& [name, tensor] : call.pass->results) call.result_names.push_back(name);
}

// PyTorch wants each result in storage of its own, and laid out as it expects.
void hand_back(const Named& tensors, Receiver receive) {
  std::set<const TensorBody*> owners;
  for (const auto& [name, tensor] : tensors) {
    const bool is_own = !is_borrowed(tensor) && tensor.is_contiguous() && is_like_new(tensor) &&
                        owners.insert(&owner_of(tensor)).second;
    const Tensor own = is_own ? tensor : clone(tensor);
    receive(name.c_str(), hand_over(make_view(own, own.shape(), contiguous_strides(own.shape()))));
  }
}

void forward(const Function& function, Request request, std::span<const char* const> names,
             const DLTensor* const* tensors, Receiver receive) {
  const auto call = std::make_shared<Waiting>();
  run_forward(function, Arguments(request, call->loans, names, tensors), *call);
  hand_back(std::exchange(call->pass->results, {}), receive);
  const Tensor token = zeros({1}, {kInt64, kCpu});
  std::erase_if(waiting, [](const auto& each) { return each.second.expired(); });
  waiting[data_of(token)] = call;
  receive("", hand_over(token, call));
}

// If the pass has been used up, or the arguments have moved, it runs again.
void backward(const Function& function, const void* token, std::span<const char* const> names,
              const DLTensor* const* tensors, Receiver receive) {
  Loans loans;
  const Arguments arguments(Request::kBackward, loans, names, tensors);
  const auto found = waiting.extract(token);
  std::shared_ptr<Waiting> call = found ? found.mapped().lock() : nullptr;
  if (!call || call->addresses != arguments.addresses)
    run_forward(function, arguments, *(call = std::make_shared<Waiting>()));
  StateDict seeds;
  for (const auto& [number, seed] : arguments.seeds) seeds[call->result_names.at(number)] = seed;
  hand_back(std::exchange(call->pass, nullptr)->backward(seeds), receive);
}

}  // namespace

extern "C" {

const char* adtool_describe() {
  static const std::string text = [] {
    nlohmann::json all = {{"interface", kInterface}, {"functions", nlohmann::json::array()}};
    for (const Function& function : functions()) {
      nlohmann::json parameters = nlohmann::json::array();
      for (const Slot& slot : function.parameters) parameters.push_back(described(slot));
      all["functions"].push_back(
          {{"name", function.name}, {"parameters", parameters}, {"result", described(function.result)}});
    }
    return all.dump();
  }();
  return text.c_str();
}

CUstream_st* adtool_stream() {
  return stream_if_any();
}

// Returns an error, or null. It calls `receive` for each result or gradient, and last for a forward pass's
// token.
const char* adtool_call(std::size_t function, Request request, const void* token, std::size_t count,
                        const char* const* names, const DLTensor* const* tensors, Receiver receive) {
  thread_local std::string error;
  try {
    const std::scoped_lock lock(mutex);
    if (request == Request::kBackward) {
      backward(functions().at(function), token, {names, count}, tensors, receive);
    } else {
      forward(functions().at(function), request, {names, count}, tensors, receive);
    }
    return nullptr;
  } catch (const std::exception& thrown) {
    error = thrown.what();
  } catch (...) {
    error = "it threw something that is not a std::exception";
  }
  return error.c_str();
}

}  // extern "C"

}  // namespace ad::detail::binding

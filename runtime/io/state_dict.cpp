#include "ad/state_dict.h"

#include "ad/error.h"
#include "ad/ops/convert.h"

namespace ad::detail {

StateDict fit(const StateDict& fields, const StateDict& source) {
  for (const auto& [name, tensor] : source) {
    if (!fields.contains(name)) throw Error("load_state_dict: the model has no field '" + name + "'");
  }
  StateDict fitted;
  for (const auto& [name, field] : fields) {
    const auto found = source.find(name);
    const Tensor tensor = found == source.end() ? Tensor() : found->second;
    if (!field.defined()) {
      fitted[name] = tensor;
    } else if (!tensor.defined()) {
      throw Error("load_state_dict: there is no tensor for the field '" + name + "'");
    } else if (tensor.shape() != field.shape() || tensor.is_floating_point() != field.is_floating_point()) {
      throw Error("load_state_dict: the field '" + name + "' is " + describe(field) + " and cannot take " +
                  describe(tensor));
    } else {
      fitted[name] = to(to(tensor, field.dtype()), field.device());
    }
  }
  return fitted;
}

}  // namespace ad::detail

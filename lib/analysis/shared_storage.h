// Finds code that changes a tensor in place while other handles may see its storage.
#pragma once

#include <map>

#include "adtool/ir/function.h"

namespace adtool::analysis {

class SharedStorage {
 public:
  // Whether a call may change storage that existed before it, through whatever copy or view of a handle.
  bool is_changed_by(const ir::Function& function) { return facts(function).changes; }

 private:
  struct Facts {
    bool changes = false;
    bool returns_shared = false;
  };

  Facts facts(const ir::Function& function);

  std::map<const ir::Function*, Facts> known_;
};

}  // namespace adtool::analysis

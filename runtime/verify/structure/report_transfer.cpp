#include "report_transfer.h"

namespace ad::detail::verify::structure {
namespace {

// One walk serves for writing and reading, so the two cannot disagree.
struct Transfer {
  std::FILE* file;
  bool is_reading;
  bool is_good = true;

  template <class... Parts>
  void all(Parts&... parts) {
    (one(parts), ...);
  }

  template <class T>
  void one(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      is_good = is_good && (is_reading ? std::fread(&value, sizeof value, 1, file)
                                       : std::fwrite(&value, sizeof value, 1, file)) == 1;
    } else {
      std::size_t size = value.size();
      one(size);
      value.resize(is_good ? size : 0);
      for (auto& element : value) one(element);
    }
  }

  void one(std::optional<Divergence>& x) {
    bool is_present = x.has_value();
    one(is_present);
    if (!is_present) return;
    if (!x) x.emplace();
    all(x->operation, x->reason, x->implementation, x->reference, x->is_new_operation, x->agreeing,
        x->also_run);
  }
  void one(SourceLine& x) { all(x.file, x.line); }
  void one(Layout& x) { all(x.type, x.shape, x.device, x.epsilon); }
  void one(ExampleReport::Input& x) { all(x.name, x.layout, x.constant, x.value); }
  void one(Finding& x) {
    all(x.name, x.is_gradient, x.layout, x.oracle, x.verdict, x.error, x.tolerance, x.element, x.reason);
  }
  void one(GraphReport& x) {
    all(x.findings, x.inputs, x.obstacle, x.error, x.narrowing, x.reads_values, x.leaves_tape, x.fusions,
        x.proof.method, x.proof.error_chance, x.divergence);
  }
};

}  // namespace

bool write_report(std::FILE* file, GraphReport report) {
  Transfer transfer{file, false};
  transfer.one(report);
  return transfer.is_good && std::fflush(file) == 0;
}

bool read_report(std::FILE* file, GraphReport& report) {
  Transfer transfer{file, true};
  transfer.is_good = std::fseek(file, 0, SEEK_SET) == 0;
  transfer.one(report);
  return transfer.is_good;
}

}  // namespace ad::detail::verify::structure

#include "adtool/importer/import.h"

#include <unistd.h>

#include <cstring>
#include <fstream>
#include <iterator>
#include <stdexcept>

#include "adtool/emit/files.h"
#include "importer/archive.h"
#include "importer/model_text.h"
#include "importer/names.h"
#include "importer/weights.h"

namespace adtool::importer {
namespace {

namespace fs = std::filesystem;

// It takes the place of its file on `commit`, and is otherwise removed.
class Draft {
 public:
  explicit Draft(const fs::path& file)
      : file_(file),
        draft_(file.string() + ".part" + std::to_string(getpid())),
        out(draft_, std::ios::binary) {
    check();
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    std::error_code ignored;
    fs::remove(draft_, ignored);
  }

  void close() {
    out.close();
    check();
  }
  [[nodiscard]] const fs::path& file() const { return file_; }
  [[nodiscard]] bool changes_file() const {
    std::ifstream old(file_, std::ios::binary);
    std::ifstream own(draft_, std::ios::binary);
    return fs::exists(file_) &&
           !std::equal(std::istreambuf_iterator(old), {}, std::istreambuf_iterator(own), {});
  }
  void commit() const { fs::rename(draft_, file_); }

 private:
  void check() const {
    if (out.fail())
      throw std::runtime_error("cannot write '" + file_.string() + "': " + std::strerror(errno));
  }

  fs::path file_, draft_;

 public:
  std::ofstream out;
};

void write_files(const Options& options, const std::string& text, const Archive& archive,
                 const Program& program) {
  Draft model(options.folder / "model.h");
  Draft weights(options.folder / "model.safetensors");
  model.out << text;
  write_weights(archive, program.weights, weights.out);
  for (Draft* draft : {&model, &weights}) {
    draft->close();
    if (!options.overwrites && draft->changes_file()) {
      throw std::runtime_error(
          "'" + draft->file().string() +
          "' is there and differs, so it may hold your edits; give --force to replace it");
    }
  }
  weights.commit();
  model.commit();
}

std::set<std::string> run(const Options& options) {
  const Archive archive(options.archive);
  Program program;
  read_program(archive, program);
  expand_einsum(program);
  expand_recurrent(program);
  settle_unseen_writes(program);
  remove_mutation(program);
  simplify(program);
  simplify_masks(program);
  // What the masks have left may simplify again.
  simplify(program);
  simplify_losses(program);
  const std::string code = model_text(program, options.name_space);
  program.obstacles.throw_if_any();
  const fs::path header = fs::absolute(options.folder / "model.h");
  const std::string text = emit::format(code, header, header, ir::Module());
  const bool is_new = fs::create_directories(options.folder);
  try {
    write_files(options, text, archive, program);
  } catch (...) {
    std::error_code ignored;
    if (is_new) fs::remove(options.folder, ignored);
    throw;
  }
  return program.warnings;
}

}  // namespace

std::set<std::string> import_archive(const Options& options) {
  if (!is_identifier(options.name_space))
    throw std::runtime_error("'" + options.name_space + "' cannot be a namespace");
  try {
    return run(options);
  } catch (const std::logic_error&) {
    throw std::runtime_error("cannot import '" + options.archive.string() +
                             "': its graph contradicts itself");
  } catch (const std::exception& error) {
    throw std::runtime_error("cannot import '" + options.archive.string() + "': " + error.what());
  }
}

}  // namespace adtool::importer

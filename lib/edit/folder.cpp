// A write is first laid out in a hidden draft folder: `put/` has the new files, `remove/` names those to go,
// and `was/` has a hash of each file that is replaced. Renaming the draft to `pending` commits to it. The
// files are then moved into place by a process of its own, which killing adtool does not stop. If the machine
// stops instead, the next write finds the pending folder and moves the rest.
#include "adtool/edit/folder.h"

#include <fcntl.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/xxhash.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <vector>

#include "edit/disk.h"

namespace adtool::edit {
namespace {

namespace fs = std::filesystem;

constexpr std::array kParts{"put", "remove", "was"};

struct Move {
  std::string from, to;  // without `to`, the file or empty folder is removed if it is there
};

std::string hash_of(const std::optional<std::string>& text) {
  return text ? llvm::utohexstr(llvm::xxh3_64bits(*text)) : "none";
}

// A link stays a link.
fs::path destination(const fs::path& file) {
  return fs::weakly_canonical(file);
}

std::vector<fs::path> names_in(const fs::path& folder) {
  std::vector<fs::path> names;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent))
    names.push_back(entry.path().filename());
  return names;
}

// All that is left to do for the write in `staged`, once that folder is called `pending`.
std::vector<Move> moves_for(const fs::path& staged, const fs::path& pending) {
  const fs::path folder = pending.parent_path();
  std::vector<Move> moves;
  for (const fs::path& name : names_in(staged / "put"))
    moves.push_back({pending / "put" / name, destination(folder / name)});
  for (const fs::path& name : names_in(staged / "remove"))
    moves.insert(moves.end(), {{folder / name, ""}, {pending / "remove" / name, ""}});
  for (const fs::path& name : names_in(staged / "was")) moves.push_back({pending / "was" / name, ""});
  for (const char* part : kParts) moves.push_back({pending / part, ""});
  moves.push_back({pending, ""});
  return moves;
}

// Returns 0 or the cause of the failure. It runs between fork and exit, and so makes only system calls.
int perform(const std::vector<Move>& moves, int folder) {
  for (const Move& move : moves) {
    const bool done = move.to.empty() ? std::remove(move.from.c_str()) == 0 || errno == ENOENT
                                      : std::rename(move.from.c_str(), move.to.c_str()) == 0;
    if (!done) return errno;
    if (&move == &moves.front()) fsync(folder);
  }
  return 0;
}

int perform_detached(const std::vector<Move>& moves, int folder) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  const pid_t child = fork();
  if (child == 0) {
    setsid();
    _exit(perform(moves, folder));
  }
  int cause = 0;
  int status = 0;
  if (child < 0) {
    cause = perform(moves, folder);
  } else if (waitpid(child, &status, 0) == child) {
    cause = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
  } else if (access(moves.front().from.c_str(), F_OK) == 0 || access(moves.back().from.c_str(), F_OK) == 0) {
    cause = EINTR;  // Whoever started adtool ignores SIGCHLD, so the status is lost.
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return cause;
}

void check_same_device(const fs::path& file, const fs::path& folder) {
  struct stat there = {};
  struct stat here = {};
  if (stat(destination(file).parent_path().c_str(), &there) != 0 || stat(folder.c_str(), &here) != 0)
    fail("cannot write", file, errno);
  if (there.st_dev != here.st_dev) fail("cannot write", file, EXDEV);
}

}  // namespace

Folder::Folder(fs::path path, const std::string& stem, Access access)
    : path_(std::move(path)),
      draft_(path_ / ('.' + stem + ".ad.draft")),
      pending_(path_ / ('.' + stem + ".ad.pending")),
      access_(access) {
  if (fs::is_directory(path_)) lock();
}

Folder::~Folder() {
  if (descriptor_ >= 0) close(descriptor_);
}

void Folder::lock() {
  descriptor_ = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor_ < 0) fail("cannot read", path_, errno);
  // Some network file systems cannot lock a folder, and then there is nothing to wait for.
  while (flock(descriptor_, access_ == Access::kRead ? LOCK_SH : LOCK_EX) != 0 && errno == EINTR) continue;
  if (fs::exists(pending_)) complete_pending();
  if (access_ == Access::kWrite && fs::exists(draft_)) fs::remove_all(draft_);
}

void Folder::complete_pending() {
  if (access_ == Access::kRead) {
    throw std::runtime_error(
        "a write to '" + path_.string() +
        "' was cut short. Run the command that wrote there again, such as `adtool sync`");
  }
  for (const char* part : {"put", "remove"}) {
    for (const fs::path& name : names_in(pending_ / part)) {
      const std::optional<std::string> text = read_file(path_ / name);
      if (!text || hash_of(text) == read_file(pending_ / "was" / name)) continue;
      const std::string staged = (pending_ / part / name).string();
      throw std::runtime_error("'" + (path_ / name).string() +
                               "' was changed after a write to it was cut short. Make your change in '" +
                               staged + "', move the changed file away, and run this again");
    }
  }
  if (const int cause = perform_detached(moves_for(pending_, pending_), descriptor_))
    fail("cannot write in", path_, cause);
}

std::optional<std::string> Folder::read(const std::string& name) {
  return seen_[name] = read_file(path_ / name);
}

void Folder::stage(const Contents& files) {
  for (const char* part : kParts) {
    std::error_code error;
    fs::create_directories(draft_ / part, error);
    if (error) fail("cannot write in", path_, error.value());
  }
  for (const auto& [name, text] : files) {
    const fs::path file = path_ / name;
    check_same_device(file, path_);
    write_new_file(draft_ / (text ? "put" : "remove") / name, text.value_or(""), file);
    write_new_file(draft_ / "was" / name, hash_of(seen_.at(name)), file);
    if (text && seen_.at(name)) fs::permissions(draft_ / "put" / name, fs::status(file).permissions());
  }
  for (const char* part : kParts) flush_folder(draft_ / part);
  flush_folder(draft_);
  for (const auto& [name, text] : files) {
    if (read_file(path_ / name) != seen_.at(name))
      throw std::runtime_error("'" + (path_ / name).string() +
                               "' changed while adtool ran; nothing was written");
  }
}

void Folder::write(Contents files) {
  if (descriptor_ < 0) {
    std::error_code error;
    fs::create_directories(path_, error);
    if (error) fail("cannot create", path_, error.value());
    lock();
  }
  std::erase_if(files, [&](const auto& file) {
    const std::optional<std::string> text = read_file(path_ / file.first);
    seen_.emplace(file.first, text);
    if (text == file.second) seen_[file.first] = text;
    return text == file.second;
  });
  if (files.empty()) return;
  try {
    stage(files);
    std::vector<Move> moves = moves_for(draft_, pending_);
    moves.insert(moves.begin(), {draft_, pending_});
    if (const int cause = perform_detached(moves, descriptor_)) fail("cannot write in", path_, cause);
  } catch (...) {
    std::error_code ignored;
    fs::remove_all(draft_, ignored);
    throw;
  }
  for (auto& [name, text] : files) seen_[name] = std::move(text);
}

}  // namespace adtool::edit

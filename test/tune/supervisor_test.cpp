#include "tune/supervisor.h"

#include <doctest/doctest.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <stdexcept>

#include "verify/files.h"

namespace adtool::tune {
namespace {

// A pipe that every process of a job holds open.
class Lifeline {
 public:
  Lifeline() { REQUIRE(pipe(ends_.data()) == 0); }
  Lifeline(const Lifeline&) = delete;
  Lifeline& operator=(const Lifeline&) = delete;
  ~Lifeline() { close(ends_[0]); }

  bool all_have_ended() {
    close(ends_[1]);
    pollfd reader{ends_[0], POLLIN, 0};
    return poll(&reader, 1, 60'000) == 1;
  }

 private:
  std::array<int, 2> ends_{};
};

Job shell(const std::string& script, double time_limit = 0) {
  return {[=]() -> int { execute({"/bin/sh", "-c", script}); }, "/dev/null", time_limit};
}

TEST_CASE("a job's status, signal, output and error come back") {
  const Supervisor supervisor;
  CHECK(supervisor.run(shell("exit 7")).exited_with(7));
  CHECK(supervisor.run(shell("kill -TERM $$")).kind == JobEnd::Kind::kSignalled);
  const TemporaryFolder folder;
  const auto fail = []() -> int { throw std::runtime_error("no luck"); };
  CHECK(supervisor.run({fail, folder.path() / "output"}).exited_with(1));
  CHECK(read_whole_file(folder.path() / "output") == "error: no luck\n");
}

TEST_CASE("the time limit ends the whole group, even what ignores SIGTERM") {
  const Supervisor supervisor;
  Lifeline lifeline;
  CHECK(supervisor.run(shell("trap '' TERM; sleep 300 & sleep 300", 0.3)).kind == JobEnd::Kind::kTimedOut);
  CHECK(lifeline.all_have_ended());
}

TEST_CASE("what a job leaves running ends with it") {
  const Supervisor supervisor;
  Lifeline lifeline;
  CHECK(supervisor.run(shell("sleep 300 &")).exited_with(0));
  CHECK(lifeline.all_have_ended());
}

TEST_CASE("a signal ends the job, and one between jobs keeps the next from starting") {
  const Supervisor supervisor;
  Lifeline lifeline;
  CHECK_THROWS_AS((void)supervisor.run(shell("sleep 300 & kill -TERM $PPID; wait")), Interrupted);
  CHECK(lifeline.all_have_ended());
  std::raise(SIGINT);
  CHECK_THROWS_AS((void)supervisor.run(shell("true")), Interrupted);
}

}  // namespace
}  // namespace adtool::tune

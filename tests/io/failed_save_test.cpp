// However a save ends, the old file stays whole.
#include "workspace.hpp"

#ifndef _WIN32  // which has none of these ways to make one fail
#include <unistd.h>

namespace lamina::test {
namespace {

namespace fs = std::filesystem;

// A limit on a file's size stands in for a full disk, or kills the process in the middle of writing.
TEST_CASE_FIXTURE(Workspace, "a write that fails, or a process that is killed" * doctest::skip(isEmulated)) {
  for (const std::string& name : std::vector<std::string>{"old.keras", "old.h5", "old.json", "old.weights.h5"}) {
    INFO(name);
    writeFile(*this / name, "the old content");
    const std::vector<std::string> before = fileNames();
    const Result failed = run("convert m.keras --output " + name, "trap '' XFSZ; ulimit -f 1;");
    CHECK(failed.status == 1);
    CHECK_MENTIONS(failed.err, "cannot write it");
    CHECK(fileNames() == before);

    CHECK(run("convert m.keras --output " + name, "ulimit -c 0; ulimit -f 1;").status > 128);
    CHECK(readFile(*this / name) == "the old content");
  }
}

TEST_CASE_FIXTURE(Workspace, "a full device") {
  fs::create_symlink("/dev/full", *this / "full.keras");
  checkFails("convert m.keras --output full.keras", 1, "No space left");
}

TEST_CASE_FIXTURE(Workspace, "a folder that cannot be written") {
  const Model model = loadModel(*this / "m.keras");
  const std::string before = readFile(*this / "m.keras");
  fs::permissions(*this / "", fs::perms::owner_write, fs::perm_options::remove);
  const bool isRoot = geteuid() == 0;  // whom permissions do not bind
  REQUIRE((!isRoot || seteuid(65534) == 0));
  CHECK_REFUSES(IoError, "Permission denied", saveModel(model, *this / "m.keras"));
  REQUIRE((!isRoot || seteuid(0) == 0));
  fs::permissions(*this / "", fs::perms::owner_write, fs::perm_options::add);
  CHECK(readFile(*this / "m.keras") == before);
}

}  // namespace
}  // namespace lamina::test
#endif

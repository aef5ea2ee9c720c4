// What standard C++ cannot ask of the operating system.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lamina::detail {

std::int64_t physicalMemoryBytes();

/// Those that this process may run on, and has the time for.
int usableCores();

/// How many cores' worth of time the control groups of this process allow it, rounded up, if they set a limit. `root`
/// has /proc and /sys in it.
std::optional<int> coresInQuota(const std::filesystem::path& root = "/");

/// 1 at first, and in a child of `fork` more than it was in the parent.
int processGeneration();

/// The size of a huge page on the common systems.
inline constexpr std::int64_t hugePageBytes = std::int64_t{2} << 20U;

/// Asks for huge pages under a block that starts on one. They are quicker both to get and to use.
void preferHugePages(void* block, std::int64_t bytes);

bool isTerminal(std::FILE* file);
/// In columns, or 0 if it is not a terminal.
int terminalWidth(std::FILE* file);

/// Empty if it is not set.
std::string environmentVariable(const char* name);

/// Runs a program from the PATH, without a shell, and gives what it writes for that `input`. Throws IoError if it
/// cannot start or fails.
std::string runFilter(std::vector<std::string> command, std::string_view input);

/// Waits until what was written to `file` is on the disk. False, with errno set, if it could not be.
bool flushToDisk(std::FILE* file);

/// The same for the names in a folder, as far as its file system can.
void flushToDisk(const std::filesystem::path& folder);

/// Whether this process may change the file, and it is not marked read-only, which even root should heed.
bool isWritable(const std::filesystem::path& file);

/// Gives `file` the owner, the group and the permissions of `original`, as far as this process may.
void takeOverAccess(std::FILE* file, const std::filesystem::path& original);

}  // namespace lamina::detail

// What standard C++ cannot ask of the operating system or the processor. All that differs between systems is behind
// this header and open_file.hpp, in base/system/.
#pragma once

#include <cstdint>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <memory>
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

/// Instructions that Highway does not ask the processor about.
enum class Extension : std::uint8_t { Avx512BFloat16, Avx512Vnni, NeonDotProduct };

bool processorHas(Extension extension);

/// 1 at first, and in a child of `fork` more than it was in the parent.
int processGeneration();

/// The size of a huge page on the common systems.
inline constexpr std::int64_t hugePageBytes = std::int64_t{2} << 20U;

/// Asks for huge pages under a block that starts on one. They are quicker both to get and to use.
void preferHugePages(void* block, std::int64_t bytes);

/// For a program, not for the library: its standard streams then carry bytes as they are, and show them as UTF-8.
void prepareStandardStreams();

bool isTerminal(std::FILE* file);
/// In columns, or 0 if it is not a terminal.
int terminalWidth(std::FILE* file);

/// Empty if it is not set.
std::string environmentVariable(const char* name);

std::tm localTimeNow();

/// Runs a program from the PATH, without a shell, and gives what it writes for that `input`. Throws IoError if it
/// cannot start or fails.
std::string runFilter(std::vector<std::string> command, std::string_view input);

// A path's own conversions may go through a code page, which lacks most characters.
std::string utf8Of(const std::filesystem::path& path);
std::filesystem::path pathFromUtf8(std::string_view text);

struct CloseStream {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using Stream = std::unique_ptr<std::FILE, CloseStream>;

// These give null or false, with errno set, if they fail.

/// With `mustBeNew`, a file that exists is a failure.
Stream openToWrite(const std::filesystem::path& path, bool mustBeNew);
/// To write and to read. It goes when it is closed.
Stream openTemporary();
bool seekTo(std::FILE* file, std::int64_t offset);
/// Waits until what was written to `file` is on the disk.
bool flushToDisk(std::FILE* file);
/// Gives a file the name of the `target` in one step, and gets that onto the disk as far as its file system can.
bool replaceFile(const std::filesystem::path& file, const std::filesystem::path& target);

/// Whether this process may change the file, and it is not marked read-only, which even root should heed.
bool isWritable(const std::filesystem::path& file);

/// Gives `file` the owner, the group and the permissions of `original`, as far as this process may.
void takeOverAccess(std::FILE* file, const std::filesystem::path& original);

}  // namespace lamina::detail

#ifdef _WIN32

#include "base/system/windows.hpp"

#include "base/system/filter.hpp"
#include "base/system/waiting.hpp"
#include "core/fail.hpp"

#include <share.h>
#include <sys/stat.h>
#include <utf8.h>

#include <cstdlib>
#include <limits>
#include <random>

namespace lamina::detail {
namespace {

Stream openStream(const std::filesystem::path& path, int flags, const char* mode) {
  const int descriptor =
      _wsopen(path.c_str(), flags | _O_CREAT | _O_BINARY | _O_NOINHERIT, _SH_DENYNO, _S_IREAD | _S_IWRITE);
  return Stream(descriptor >= 0 ? _fdopen(descriptor, mode) : nullptr);
}

/// As the C runtime of a program takes it apart again.
std::string quotedArgument(std::string_view word) {
  if (!word.empty() && word.find_first_of(" \t\n\v\"") == std::string_view::npos) return std::string(word);
  std::string quoted = "\"";
  std::size_t backslashes = 0;
  for (const char letter : word) {
    if (letter == '"') quoted.append(backslashes + 1, '\\');
    backslashes = letter == '\\' ? backslashes + 1 : 0;
    quoted += letter;
  }
  return quoted.append(backslashes, '\\') + '"';
}

/// Only on the PATH: CreateProcess would also look in the current folder.
std::filesystem::path findProgram(std::string_view name) {
  std::wstring found(1U << 15U, L'\0');
  found.resize(SearchPathW(pathFromUtf8(environmentVariable("PATH")).c_str(), pathFromUtf8(name).c_str(), L".exe",
                           static_cast<DWORD>(found.size()), found.data(), nullptr));
  return found;
}

}  // namespace

std::int64_t physicalMemoryBytes() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  return GlobalMemoryStatusEx(&status) ? static_cast<std::int64_t>(status.ullTotalPhys)
                                       : std::numeric_limits<std::int64_t>::max();
}

int processGeneration() { return 1; }

void preferHugePages(void* /*block*/, std::int64_t /*bytes*/) {}  // they need a privilege

void sleepWhile(std::atomic<std::uint32_t>& value, std::uint32_t old) {
  WaitOnAddress(&value, &old, sizeof old, INFINITE);
}
void wakeAll(std::atomic<std::uint32_t>& value) { WakeByAddressAll(&value); }

void prepareStandardStreams() {
  for (std::FILE* const stream : {stdin, stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  SetConsoleOutputCP(CP_UTF8);
  for (std::FILE* const stream : {stdout, stderr}) {
    if (DWORD mode = 0; GetConsoleMode(handleOf(_fileno(stream)), &mode)) {
      SetConsoleMode(handleOf(_fileno(stream)), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    }
  }
}

bool isTerminal(std::FILE* file) { return terminalWidth(file) > 0; }

int terminalWidth(std::FILE* file) {
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  if (!GetConsoleScreenBufferInfo(handleOf(_fileno(file)), &screen)) return 0;
  return screen.srWindow.Right - screen.srWindow.Left + 1;
}

std::string environmentVariable(const char* name) {
  const wchar_t* const value = _wgetenv(pathFromUtf8(name).c_str());
  const std::u8string text = std::filesystem::path(value != nullptr ? value : L"").u8string();
  return {text.begin(), text.end()};
}

std::tm localTimeNow() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_s(&local, &now);
  return local;
}

bool runProgram(std::vector<std::string> command, const std::array<Stream, 3>& streams) {
  std::string line;
  for (const std::string& word : command) line += quotedArgument(word) + ' ';
  std::wstring wideLine = pathFromUtf8(line).native();
  STARTUPINFOW start{};
  start.cb = sizeof start;
  start.dwFlags = STARTF_USESTDHANDLES;
  const std::array places{&start.hStdInput, &start.hStdOutput, &start.hStdError};
  for (std::size_t stream = 0; stream < places.size(); ++stream) {
    *places[stream] = handleOf(_fileno(streams[stream].get()));
    SetHandleInformation(*places[stream], HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  }
  const std::filesystem::path program = findProgram(command[0]);
  PROCESS_INFORMATION child{};
  if (program.empty() || !CreateProcessW(program.c_str(), wideLine.data(), nullptr, nullptr, TRUE, CREATE_NO_WINDOW,
                                         nullptr, nullptr, &start, &child)) {
    fail<IoError>("cannot run `{}`: {}", command[0], std::generic_category().message(latestErrorNumber()));
  }
  DWORD status = 1;
  WaitForSingleObject(child.hProcess, INFINITE);
  GetExitCodeProcess(child.hProcess, &status);
  CloseHandle(child.hThread);
  CloseHandle(child.hProcess);
  return status == 0;
}

std::string utf8Of(const std::filesystem::path& path) {
  const std::u8string text = path.generic_u8string();  // a message would double each backslash
  return {text.begin(), text.end()};
}

std::filesystem::path pathFromUtf8(std::string_view text) {
  const std::string valid = utf8::replace_invalid(text);
  return std::u8string(valid.begin(), valid.end());
}

Stream openToWrite(const std::filesystem::path& path, bool mustBeNew) {
  return openStream(path, _O_WRONLY | (mustBeNew ? _O_EXCL : _O_TRUNC), "wb");
}

// tmpfile would write to the root of the drive, which few may.
Stream openTemporary() {
  std::error_code ignored;
  const std::string name = fmt::format("lamina-{:08x}.tmp", std::random_device()());
  return openStream(std::filesystem::temp_directory_path(ignored) / name, _O_RDWR | _O_EXCL | _O_TEMPORARY, "w+b");
}

bool seekTo(std::FILE* file, std::int64_t offset) { return _fseeki64(file, offset, SEEK_SET) == 0; }

bool flushToDisk(std::FILE* file) { return std::fflush(file) == 0 && _commit(_fileno(file)) == 0; }

bool replaceFile(const std::filesystem::path& file, const std::filesystem::path& target) {
  // ReplaceFile keeps the old file's permissions, and lets those who are reading it go on.
  if (ReplaceFileW(target.c_str(), file.c_str(), nullptr, REPLACEFILE_IGNORE_MERGE_ERRORS, nullptr, nullptr) ||
      MoveFileExW(file.c_str(), target.c_str(), MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH)) {
    return true;
  }
  errno = latestErrorNumber();
  return false;
}

bool isWritable(const std::filesystem::path& file) {
  constexpr int writing = 2;
  return _waccess(file.c_str(), writing) == 0;
}

void takeOverAccess(std::FILE* /*file*/, const std::filesystem::path& /*original*/) {}  // replaceFile does

}  // namespace lamina::detail

#endif

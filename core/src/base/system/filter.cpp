#include "base/system/filter.hpp"

#include "core/fail.hpp"

#include <cerrno>
#include <system_error>

namespace lamina::detail {
namespace {

Stream temporaryWith(std::string_view content) {
  Stream file = openTemporary();
  if (!file || std::fwrite(content.data(), 1, content.size(), file.get()) != content.size() || !seekTo(file.get(), 0)) {
    fail<IoError>("cannot write a temporary file: {}", std::generic_category().message(errno));
  }
  return file;
}

std::string contentOf(const Stream& file) {
  std::string content(std::fseek(file.get(), 0, SEEK_END) == 0 ? std::ftell(file.get()) : 0, '\0');
  if (!seekTo(file.get(), 0) || std::fread(content.data(), 1, content.size(), file.get()) != content.size()) {
    throw IoError("cannot read a temporary file");
  }
  return content;
}

}  // namespace

std::string runFilter(std::vector<std::string> command, std::string_view input) {
  // Files, since pipes would block unless they were all served at once.
  const std::array streams{temporaryWith(input), temporaryWith(""), temporaryWith("")};
  const std::string name = command.at(0);
  if (!runProgram(std::move(command), streams)) fail<IoError>("`{}` failed: {}", name, quote(contentOf(streams[2])));
  return contentOf(streams[1]);
}

}  // namespace lamina::detail

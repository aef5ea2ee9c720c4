#include "files/source.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

namespace lamina::detail {
namespace {

using namespace std::string_view_literals;

struct Impostor {
  std::size_t offset;
  std::string_view signature;
  std::string_view explanation;
};

// What people most often have in place of the file that they meant.
constexpr std::array impostors = std::to_array<Impostor>({
    {0, "version https://git-lfs", "this is a Git LFS pointer, not the file itself: fetch that with `git lfs pull`"},
    {0, "<", "this is a web page (HTML), not a model: download the raw file instead"},
    {0, "\x93NUMPY", "this is a NumPy array, not a model"},
    {0, "\x1f\x8b", "this is compressed with gzip: unpack it first"},
    {0, "\x80", "this is a Python pickle, which cannot be read safely: save the model with Keras instead"},
    {4, "TFL3", "this is a TensorFlow Lite model: lamina needs the Keras file that it was made from"},
});

}  // namespace

std::int64_t Source::size() const {
  if (inMemory_) return std::ssize(bytes_);
  std::error_code error;
  const std::uintmax_t bytes = std::filesystem::file_size(path_, error);
  if (error) {
    fail<IoError>("cannot read it: {}",
                  error == std::errc::not_supported ? "it is not a regular file" : error.message());
  }
  return static_cast<std::int64_t>(bytes);
}

std::string Source::head(std::int64_t count) const {
  if (inMemory_) return std::string(bytes_.substr(0, count));
  std::string bytes(std::min(count, size()), '\0');
  if (!std::ifstream(path_, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
    fail<IoError>("cannot read it: {}", std::generic_category().message(errno));
  }
  return bytes;
}

std::string Source::readAll(std::int64_t limit) const {
  if (size() > limit) fail<FormatError>("its {} bytes are over the limit of {}", size(), limit);
  return head(limit);
}

Source::Kind Source::kind() const {
  if (std::error_code ignored; !inMemory_ && std::filesystem::is_directory(path_, ignored)) return Kind::Folder;
  const std::string start = head(4096);
  if (start.starts_with("PK")) return Kind::Zip;
  if (start.starts_with("\x89HDF")) return Kind::Hdf5;

  std::string_view text = start;
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  if (text.empty()) throw FormatError("the file is empty");
  for (const auto& [offset, signature, explanation] : impostors) {
    if (text.size() > offset && text.substr(offset).starts_with(signature)) throw FormatError(std::string(explanation));
  }
  if ("{[\""sv.find(text[0]) != std::string_view::npos) return Kind::Json;
  throw FormatError("this is not a Keras file: it is neither a zip archive, nor HDF5, nor JSON in UTF-8");
}

}  // namespace lamina::detail

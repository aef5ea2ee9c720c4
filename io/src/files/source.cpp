#include "files/source.hpp"

#include <algorithm>
#include <array>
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

const OpenFile& Source::file() const { return disk_->file ? *disk_->file : disk_->file.emplace(path()); }

Source Source::member(const std::string& name) const {
  // Only the latest few stay open, since a folder may have thousands.
  constexpr std::size_t mostOpen = 16;
  if (disk_->members.size() == mostOpen) {
    checkUnchanged();
    disk_->members.erase(disk_->members.begin());
  }
  Source inner(path() / name);
  inner.disk_->file.emplace(name, &file());
  return disk_->members.emplace_back(inner);
}

Source Source::from(std::int64_t offset) const {
  Source rest = *this;
  if (isInMemory()) rest.bytes_.remove_prefix(offset);
  rest.skipped_ += offset;
  return rest;
}

std::int64_t Source::size() const { return isInMemory() ? std::ssize(bytes_) : file().size() - skipped_; }

void Source::read(std::int64_t offset, std::span<char> bytes) const {
  if (!isInMemory()) return file().read(skipped_ + offset, bytes);
  bytes_.copy(bytes.data(), bytes.size(), offset);
}

std::string Source::head(std::int64_t count) const {
  std::string bytes(std::min(count, size()), '\0');
  read(0, bytes);
  return bytes;
}

void Source::checkUnchanged() const {
  if (isInMemory() || !disk_->file) return;
  if (disk_->file->hasChanged()) throw IoError("it was written to while it was being read");
  for (const Source& member : disk_->members) member.checkUnchanged();
}

std::optional<std::int64_t> Source::startOfHdf5() const {
  constexpr std::string_view signature = "\x89HDF\r\n\x1a\n";
  constexpr std::int64_t leastBlock = 512;
  for (std::int64_t offset = 0; offset < size(); offset = std::max(2 * offset, leastBlock)) {
    if (from(offset).head(signature.size()) == signature) return offset;
  }
  return std::nullopt;
}

std::string Source::readAll(std::int64_t limit) const {
  if (size() > limit) fail<FormatError>("its {} bytes are over the limit of {}", size(), limit);
  std::string bytes = head(limit);
  checkUnchanged();
  return bytes;
}

Source::Kind Source::kind() const {
  if (!isInMemory() && file().isFolder()) return Kind::Folder;
  const std::string start = head(4096);
  if (start.starts_with("PK")) return Kind::Zip;
  if (start.starts_with("\x89HDF") || startOfHdf5()) return Kind::Hdf5;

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

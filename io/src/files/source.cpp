#include "files/source.hpp"

#include "core/memory.hpp"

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
    {4, "TFL3",
     "this is a TensorFlow Lite model: run it with LiteRT, or give lamina the Keras file that it was made from"},
});

struct Signature {
  std::size_t offset;
  std::string_view bytes;
  Source::Kind kind;
};

constexpr std::array signatures = std::to_array<Signature>({
    {0, "PK", Source::Kind::Zip},
    {0, "\x89HDF", Source::Kind::Hdf5},
    {0, "\x80", Source::Kind::Pickle},
    {257, "ustar", Source::Kind::Tar},
    {0, "\x08\x01\x12", Source::Kind::SavedModel},
    {0, "\x1f\x8b", Source::Kind::Compressed},
    {0, "x\x01", Source::Kind::Compressed},
    {0, "x^", Source::Kind::Compressed},
    {0, "x\x9c", Source::Kind::Compressed},
    {0, "x\xda", Source::Kind::Compressed},
    {0, "BZh", Source::Kind::Compressed},
    {1, "7zXZ", Source::Kind::Compressed},
    {0, "]\0\0"sv, Source::Kind::Compressed},
    {0, "\x04\"M\x18", Source::Kind::Compressed},
});

bool hasAt(std::string_view bytes, std::size_t offset, std::string_view wanted) {
  return bytes.size() > offset && bytes.substr(offset).starts_with(wanted);
}

}  // namespace

const OpenFile& Source::file() const { return disk_->file ? *disk_->file : disk_->file.emplace(path()); }

Source Source::member(const std::string& name) const {
  // Only the latest few stay open, since a folder may have thousands.
  constexpr std::size_t mostOpen = 16;
  if (disk_->members.size() == mostOpen) {
    checkUnchanged();
    disk_->members.erase(disk_->members.begin());
  }
  Source inner(path() / pathFromUtf8(name));
  inner.disk_->file.emplace(pathFromUtf8(name), &file());
  return disk_->members.emplace_back(inner);
}

Source Source::holding(std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {*owner, owner};
}

Source Source::inMemory() const {
  if (isInMemory()) return *this;
  checkMemoryBudget(size(), "reading it");
  return holding(readAll(size()));
}

Source Source::folder() const {
  if (isInMemory()) throw FormatError("it needs the files beside it, so it must be opened by its path");
  return Source(path().has_parent_path() ? path().parent_path() : ".");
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
  for (const auto& [offset, bytes, kind] : signatures) {
    if (hasAt(start, offset, bytes)) return kind;
  }
  if (startOfHdf5()) return Kind::Hdf5;
  if (from(std::max<std::int64_t>(size() - 8, 0)).head(8) == "\x57\xfb\x80\x8b\x24\x75\x47\xdb")
    return Kind::CheckpointIndex;
  // The tags of a graph's first node, and of that node's op, which no text has.
  if (start.starts_with('\n') && start.find('\x12') != std::string::npos) return Kind::Graph;

  std::string_view text = start;
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  if (text.empty()) throw FormatError("the file is empty");
  for (const auto& [offset, signature, explanation] : impostors) {
    if (hasAt(text, offset, signature)) throw FormatError(std::string(explanation));
  }
  if ("{[\""sv.find(text[0]) != std::string_view::npos) return Kind::Json;
  if (text.find("class_name:") != std::string_view::npos) return Kind::Yaml;
  throw FormatError(
      "this is not a Keras file: it is neither a zip archive, nor HDF5, nor JSON in UTF-8, nor another format that "
      "lamina reads");
}

}  // namespace lamina::detail

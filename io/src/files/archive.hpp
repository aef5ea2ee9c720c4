#pragma once

#include "files/source.hpp"
#include "files/zip_member.hpp"

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace lamina::detail {

/// The files in a zip, a tar or a folder. Nothing is ever extracted to disk.
class Archive {
 public:
  /// The files may be inside a folder of the zip, as they are after someone has unpacked and repacked it.
  explicit Archive(Source source);

  /// Of the members of a zip or a tar.
  const std::vector<std::string>& names() const { return names_; }
  /// Of the zip or the tar, or 0 for a folder.
  std::int64_t size() const { return isFolder_ ? 0 : source_.size(); }

  bool contains(const std::string& name) const;
  /// The names of the files anywhere inside a folder.
  std::vector<std::string> list(const std::string& folder) const;
  /// Throws FormatError if it is missing, fails its checksum or has more than `limit` bytes.
  Source open(const std::string& name, std::int64_t limit) const;

  /// For a member of a zip that need not fit in memory.
  ZipMember stream(const std::string& name) const;

 private:
  void listZip();
  void addName(std::string name);
  std::optional<std::uint64_t> locate(const std::string& name) const;

  Source source_;
  bool isFolder_;
  std::shared_ptr<zip> zip_;
  std::vector<Source> tarred_;
  std::vector<std::string> names_;
  std::multimap<std::string, std::uint64_t> indices_;
  std::string prefix_;
};

/// Throws FormatError unless a name that a file gives for another leads to one in its own folder, or below that.
std::string checkedRelativePath(std::string_view name);

}  // namespace lamina::detail

#include "files/archive.hpp"

#include "core/memory.hpp"
#include "files/libzip.hpp"
#include "files/packing.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

zip_source_t* zipSourceOf(const Source& source, ZipError& error) {
  if (source.isInMemory())
    return zip_source_buffer_create(source.bytes().data(), source.bytes().size(), 0, error.get());
  std::FILE* const stream = source.file().stream();
  zip_source_t* const bytes = zip_source_filep_create(stream, 0, source.size(), error.get());
  if (bytes == nullptr) std::fclose(stream);
  return bytes;
}

/// The folder that holds the model, with its slash.
std::string findPrefix(const std::vector<std::string>& names) {
  for (const std::string mark : {"saved_model.pb", "config.json", "model.json"}) {
    if (std::ranges::count(names, mark) != 0) return "";
    std::vector<std::string> prefixes;
    for (const std::string& name : names) {
      if (name.ends_with('/' + mark)) prefixes.push_back(name.substr(0, name.size() - mark.size()));
    }
    if (prefixes.size() > 1) {
      fail<FormatError>("the archive holds several models, such as {} and {}: unpack it", quote(prefixes[0]),
                        quote(prefixes[1]));
    }
    if (!prefixes.empty()) return prefixes[0];
  }
  return "";
}

}  // namespace

std::string checkedRelativePath(std::string_view name) {
  const std::filesystem::path path = std::filesystem::path(name).lexically_normal();
  if (path.empty() || path.has_root_path() || *path.begin() == ".." || name.find_first_of("\\:") != std::string::npos)
    fail<FormatError>("{} is outside its folder", quote(name));
  return path.generic_string();
}

Archive::Archive(Source source) : source_(std::move(source)), isFolder_(source_.kind() == Source::Kind::Folder) {
  if (isFolder_) return;
  if (source_.kind() == Source::Kind::Tar) {
    for (const auto& [name, content] : unpackTar(source_)) {
      addName(name);
      tarred_.push_back(content);
    }
  } else {
    listZip();
  }
  prefix_ = findPrefix(names_);
}

void Archive::addName(std::string name) {
  std::ranges::replace(name, '\\', '/');
  indices_.emplace(name, names_.size());
  names_.push_back(std::move(name));
}

void Archive::listZip() {
  ZipError error;
  const ZipSource bytes(zipSourceOf(source_, error), zip_source_free);
  zip_t* archive = openZip(bytes, ZIP_RDONLY, error);
  if (archive == nullptr) fail<FormatError>("the zip archive is damaged or incomplete ({})", error.message());
  zip_.reset(archive, zip_discard);
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive, 0); ++index) {
    const char* name = zip_get_name(archive, index, 0);
    addName(name != nullptr ? name : "");
  }
}

std::optional<std::uint64_t> Archive::locate(const std::string& name) const {
  const std::string full = prefix_ + name;
  if (indices_.count(full) > 1) fail<FormatError>("the zip holds {} twice", quote(full));
  const auto found = indices_.find(full);
  return found != indices_.end() ? std::optional(found->second) : std::nullopt;
}

bool Archive::contains(const std::string& name) const {
  return isFolder_ ? source_.file().contains(name) : locate(name).has_value();
}

std::vector<std::string> Archive::list(const std::string& folder) const {
  std::vector<std::string> found;
  for (const std::string& name : names_) {
    if (name.starts_with(prefix_ + folder + "/")) found.push_back(name.substr(prefix_.size()));
  }
  if (!isFolder_) return found;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(source_.path() / folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->is_regular_file(error))
      found.push_back(entry->path().lexically_relative(source_.path()).generic_string());
  }
  return found;
}

Source Archive::open(const std::string& name, std::int64_t limit) const {
  if (!contains(name)) fail<FormatError>("it holds no {}", printable(name));
  if (isFolder_) return source_.member(name);
  if (!zip_) return tarred_[locate(name).value()];
  return withContext(printable(name), [&] {
    ZipMember member = stream(name);
    if (member.size() > limit) fail<FormatError>("its {} bytes are over the limit of {}", member.size(), limit);
    const auto bytes = std::static_pointer_cast<char>(allocate(member.size(), "unpacking it"));
    member.read(0, std::span(bytes.get(), member.size()));
    return Source(std::string_view(bytes.get(), member.size()), bytes);
  });
}

ZipMember Archive::stream(const std::string& name) const {
  const std::optional<std::uint64_t> index = locate(name);
  if (!index || !zip_) fail<FormatError>("it holds no {}", printable(name));
  return {zip_, *index};
}

}  // namespace lamina::detail

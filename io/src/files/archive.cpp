#include "files/archive.hpp"

#include "core/memory.hpp"

#include <zip.h>

#include <algorithm>
#include <mutex>

namespace lamina::detail {
namespace {

class ZipError {
 public:
  ZipError() { zip_error_init(&error_); }
  ZipError(const ZipError&) = delete;
  ZipError& operator=(const ZipError&) = delete;
  ~ZipError() { zip_error_fini(&error_); }

  zip_error_t* get() { return &error_; }
  std::string message() { return zip_error_strerror(&error_); }

 private:
  zip_error_t error_{};
};

using ZipSource = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;

/// Null on failure. The archive takes its own reference to the source.
zip_t* openZip(const ZipSource& source, int flags, ZipError& error) {
  // libzip calls mktime, whose own lock ThreadSanitizer cannot see.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  zip_t* archive = source ? zip_open_from_source(source.get(), flags, error.get()) : nullptr;
  if (archive != nullptr) zip_source_keep(source.get());
  return archive;
}

zip_source_t* zipSourceOf(const Source& source, ZipError& error) {
  if (source.isInMemory())
    return zip_source_buffer_create(source.bytes().data(), source.bytes().size(), 0, error.get());
  std::FILE* const stream = source.file().stream();
  zip_source_t* const bytes = zip_source_filep_create(stream, 0, source.size(), error.get());
  if (bytes == nullptr) std::fclose(stream);
  return bytes;
}

/// The folder that holds the model's config.json, with its slash.
std::string findPrefix(const std::vector<std::string>& names) {
  constexpr std::string_view config = "config.json";
  if (std::ranges::count(names, config) != 0) return "";
  std::vector<std::string> prefixes;
  for (const std::string& name : names) {
    if (name.ends_with("/config.json")) prefixes.push_back(name.substr(0, name.size() - config.size()));
  }
  if (prefixes.size() > 1) {
    fail<FormatError>("the zip holds several models, such as {} and {}: unpack it", quote(prefixes[0]),
                      quote(prefixes[1]));
  }
  return prefixes.empty() ? "" : prefixes[0];
}

}  // namespace

Archive::Archive(Source source) : source_(std::move(source)) {
  if (source_.kind() == Source::Kind::Folder) return;
  ZipError error;
  const ZipSource bytes(zipSourceOf(source_, error), zip_source_free);
  zip_t* archive = openZip(bytes, ZIP_RDONLY, error);
  if (archive == nullptr) fail<FormatError>("the zip archive is damaged or incomplete ({})", error.message());
  zip_.reset(archive, zip_discard);
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive, 0); ++index) {
    const char* name = zip_get_name(archive, index, 0);
    std::ranges::replace(names_.emplace_back(name != nullptr ? name : ""), '\\', '/');
    indices_.emplace(names_.back(), index);
  }
  prefix_ = findPrefix(names_);
}

std::optional<std::uint64_t> Archive::locate(const std::string& name) const {
  const std::string full = prefix_ + name;
  if (indices_.count(full) > 1) fail<FormatError>("the zip holds {} twice", quote(full));
  const auto found = indices_.find(full);
  return found != indices_.end() ? std::optional(found->second) : std::nullopt;
}

bool Archive::contains(const std::string& name) const {
  return zip_ ? locate(name).has_value() : source_.file().contains(name);
}

std::vector<std::string> Archive::list(const std::string& folder) const {
  std::vector<std::string> found;
  for (const std::string& name : names_) {
    if (name.starts_with(prefix_ + folder + "/")) found.push_back(name.substr(prefix_.size()));
  }
  if (zip_) return found;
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
  if (const std::optional<std::uint64_t> index = locate(name)) {
    return withContext(printable(name), [&] { return inflate(*index, limit); });
  }
  return source_.member(name);
}

Source Archive::inflate(std::uint64_t index, std::int64_t limit) const {
  zip_stat_t facts;
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen_index(zip_.get(), index, 0), zip_fclose);
  if (!file || zip_stat_index(zip_.get(), index, 0, &facts) != 0) {
    fail<FormatError>("cannot unpack it: {}", zip_strerror(zip_.get()));
  }
  if ((facts.valid & ZIP_STAT_SIZE) == 0) throw FormatError("it is damaged (its size is not recorded)");
  if (std::cmp_greater(facts.size, limit)) {
    fail<FormatError>("its {} bytes are over the limit of {}", facts.size, limit);
  }

  // libzip verifies the checksum only when a read meets the end, so there is room for one byte more.
  const auto size = static_cast<std::int64_t>(facts.size);
  const auto bytes = std::static_pointer_cast<char>(allocate(size + 1, "unpacking it"));
  std::int64_t filled = 0;
  while (filled <= size) {
    const zip_int64_t count = zip_fread(file.get(), bytes.get() + filled, size + 1 - filled);
    if (count < 0) fail<FormatError>("it is damaged ({})", zip_file_strerror(file.get()));
    if (count == 0) break;
    filled += count;
  }
  if (filled != size) throw FormatError("it is damaged (its size is not the one recorded)");
  return {std::string_view(bytes.get(), size), bytes};
}

void writeZip(const std::vector<std::pair<std::string, std::string>>& members, PendingFile& file) {
  const auto check = [](bool succeeded) {
    if (!succeeded) throw IoError("cannot build the zip archive in memory");
  };
  ZipError error;
  const ZipSource memory(zip_source_buffer_create(nullptr, 0, 0, error.get()), zip_source_free);
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive(openZip(memory, ZIP_TRUNCATE, error), zip_discard);
  check(archive != nullptr);
  for (const auto& [name, content] : members) {
    const ZipSource bytes(zip_source_buffer_create(content.data(), content.size(), 0, error.get()), zip_source_free);
    const zip_int64_t index = zip_file_add(archive.get(), name.c_str(), bytes.get(), ZIP_FL_ENC_UTF_8);
    check(index >= 0);
    zip_source_keep(bytes.get());
    check(zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0);
  }
  check(zip_close(archive.get()) == 0);
  std::ignore = archive.release();  // closing freed it

  check(zip_source_open(memory.get()) == 0);
  std::string chunk(std::size_t{1} << 20U, '\0');
  while (const zip_int64_t count = zip_source_read(memory.get(), chunk.data(), chunk.size())) {
    check(count > 0);
    file.write(std::string_view(chunk).substr(0, count));
  }
}

}  // namespace lamina::detail

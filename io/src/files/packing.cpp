#include "files/packing.hpp"

#include "core/memory.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

#include <algorithm>
#include <functional>

namespace lamina::detail {
namespace {

constexpr std::size_t packingChunk = std::size_t{1} << 16U;

/// Gathers what a file unpacks to, up to a limit that trained weights never come near.
class Unpacked {
 public:
  explicit Unpacked(const Source& packed) : limit_(packed.size() * 20 + (std::int64_t{256} << 20U)) {}

  /// `fill` gives the number of bytes that it wrote, which is 0 at the end.
  Source read(const std::function<std::size_t(std::span<char>)>& fill) {
    std::string bytes;
    std::string chunk(packingChunk, '\0');
    while (const std::size_t count = fill(chunk)) {
      total_ += static_cast<std::int64_t>(count);
      if (total_ > limit_) fail<FormatError>("it unpacks to more than the limit of {} bytes", limit_);
      checkMemoryBudget(total_, "unpacking it");
      bytes.append(chunk, 0, count);
    }
    return Source::holding(std::move(bytes));
  }

 private:
  std::int64_t limit_;
  std::int64_t total_ = 0;
};

class LibarchiveReader {
 public:
  using Enable = int (*)(archive*);

  LibarchiveReader(const Source& source, std::initializer_list<Enable> abilities)
      : bytes_(source.inMemory()), unpacked_(source) {
    // A filter that the library lacks gives a warning, and would be left to another program.
    for (const Enable enable : abilities) check(enable(reader_.get()));
    check(archive_read_open_memory(reader_.get(), bytes_.bytes().data(), bytes_.bytes().size()));
  }

  /// Null at the end.
  archive_entry* next() {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(reader_.get(), &entry);
    if (status == ARCHIVE_EOF) return nullptr;
    if (status != ARCHIVE_WARN) check(status);  // of a name that the locale cannot spell
    return entry;
  }

  Source content() {
    return unpacked_.read([this](std::span<char> room) {
      const la_ssize_t count = archive_read_data(reader_.get(), room.data(), room.size());
      if (count < 0) check(ARCHIVE_FATAL);
      return static_cast<std::size_t>(count);
    });
  }

 private:
  void check(int status) const {
    if (status == ARCHIVE_OK) return;
    const char* cause = archive_error_string(reader_.get());
    fail<FormatError>("it cannot be unpacked: {}", printable(cause != nullptr ? cause : "it is damaged"));
  }

  Source bytes_;
  Unpacked unpacked_;
  std::unique_ptr<archive, int (*)(archive*)> reader_{archive_read_new(), archive_read_free};
};

/// Unlike libarchive, zlib reads its own format, and verifies the checksum of gzip's.
Source inflateAll(const Source& source) {
  constexpr int eitherHeader = MAX_WBITS + 32;
  z_stream stream{};
  if (inflateInit2(&stream, eitherHeader) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&stream, inflateEnd);
  std::string input;
  std::int64_t offset = 0;
  int status = Z_OK;
  return Unpacked(source).read([&](std::span<char> room) {
    stream.next_out = reinterpret_cast<Bytef*>(room.data());
    stream.avail_out = static_cast<uInt>(room.size());
    while (status != Z_STREAM_END && stream.avail_out != 0) {
      if (stream.avail_in == 0) {
        input = source.from(offset).head(packingChunk);
        offset += std::ssize(input);
        stream.next_in = reinterpret_cast<Bytef*>(input.data());
        stream.avail_in = static_cast<uInt>(input.size());
      }
      status = inflate(&stream, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END)
        fail<FormatError>("it cannot be unpacked: {}", stream.msg != nullptr ? stream.msg : "it is incomplete");
    }
    return room.size() - stream.avail_out;
  });
}

}  // namespace

Source decompress(const Source& source) {
  const std::string start = source.head(1);
  if (start == "x" || start == "\x1f") return inflateAll(source);
  const LibarchiveReader::Enable filter = start == "B"      ? archive_read_support_filter_bzip2
                                          : start == "]"    ? archive_read_support_filter_lzma
                                          : start == "\x04" ? archive_read_support_filter_lz4
                                                            : archive_read_support_filter_xz;
  LibarchiveReader reader(source, {filter, archive_read_support_format_raw});
  if (reader.next() == nullptr) throw FormatError("the file is empty");
  return reader.content();
}

std::map<std::string, Source> unpackTar(const Source& source) {
  LibarchiveReader reader(source, {archive_read_support_format_tar});
  std::map<std::string, Source> files;
  while (archive_entry* entry = reader.next()) {
    const char* name = archive_entry_pathname(entry);
    if (name == nullptr || archive_entry_filetype(entry) != AE_IFREG) continue;
    std::string path = name;
    std::ranges::replace(path, '\\', '/');
    if (!files.emplace(path, reader.content()).second) fail<FormatError>("the tar holds {} twice", quote(path));
  }
  return files;
}

}  // namespace lamina::detail

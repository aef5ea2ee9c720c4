#include "files/zip_writer.hpp"

#include "core/fail.hpp"
#include "files/libzip.hpp"

#include <algorithm>
#include <deque>
#include <exception>

namespace lamina::detail {
namespace {

/// One of libzip's sources, whose commands a class answers.
class ZipStream {
 public:
  ZipStream() = default;
  ZipStream(const ZipStream&) = delete;
  ZipStream& operator=(const ZipStream&) = delete;
  virtual ~ZipStream() = default;

  ZipSource source() { return {zip_source_function_create(dispatch, this, error_.get()), zip_source_free}; }

  /// An exception cannot pass through the library, so it waits here.
  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 protected:
  virtual zip_int64_t answer(zip_source_cmd_t command, std::span<char> data) = 0;

  static zip_int64_t describe(std::span<char> data, std::int64_t size) {
    auto* facts = reinterpret_cast<zip_stat_t*>(data.data());
    facts->valid |= ZIP_STAT_SIZE;
    facts->size = size;
    return sizeof(zip_stat_t);
  }

  zip_error_t* error() { return error_.get(); }

 private:
  static zip_int64_t dispatch(void* stream, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    ZipStream& self = *static_cast<ZipStream*>(stream);
    if (command == ZIP_SOURCE_ERROR) return zip_error_to_data(self.error(), data, length);
    try {
      return self.answer(command, {static_cast<char*>(data), length});
    } catch (...) {
      self.failure_ = std::current_exception();
      zip_error_set(self.error(), ZIP_ER_INTERNAL, 0);
      return -1;
    }
  }

  ZipError error_;
  std::exception_ptr failure_;
};

class EntryStream final : public ZipStream {
 public:
  explicit EntryStream(const Patchwork& content) : content_(&content) {}

 private:
  zip_int64_t answer(zip_source_cmd_t command, std::span<char> data) override {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
      case ZIP_SOURCE_STAT: return describe(data, content_->size());
      case ZIP_SOURCE_OPEN: return position_ = 0;
      case ZIP_SOURCE_READ:
        data = data.first(std::min(std::ssize(data), content_->size() - position_));
        content_->read(position_, data);
        position_ += std::ssize(data);
        return std::ssize(data);
      default: return 0;
    }
  }

  const Patchwork* content_;
  std::int64_t position_ = 0;
};

/// To the library it is an empty archive, which it then replaces.
class ArchiveStream final : public ZipStream {
 public:
  explicit ArchiveStream(PendingFile& file) : file_(&file) { file.allowSeeking(); }

 private:
  zip_int64_t answer(zip_source_cmd_t command, std::span<char> data) override {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
      case ZIP_SOURCE_STAT: return describe(data, 0);
      case ZIP_SOURCE_TELL_WRITE: return position_;
      case ZIP_SOURCE_SEEK_WRITE:
        position_ = zip_source_seek_compute_offset(position_, size_, data.data(), data.size(), error());
        file_->seek(position_);
        return 0;
      case ZIP_SOURCE_WRITE:
        file_->write({data.data(), data.size()});
        position_ += std::ssize(data);
        size_ = std::max(size_, position_);
        return std::ssize(data);
      default: return 0;
    }
  }

  PendingFile* file_;
  std::int64_t position_ = 0;
  std::int64_t size_ = 0;
};

}  // namespace

void writeZip(const std::vector<ZipEntry>& entries, PendingFile& file) {
  ArchiveStream destination(file);
  std::deque<EntryStream> contents;
  const auto check = [&](bool succeeded) {
    destination.rethrow();
    if (!succeeded) throw IoError("cannot put the zip archive together");
  };
  ZipError error;
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive(openZip(destination.source(), ZIP_TRUNCATE, error),
                                                         zip_discard);
  check(archive != nullptr);
  for (const auto& [name, content] : entries) {
    const ZipSource bytes = contents.emplace_back(content).source();
    const zip_int64_t index = zip_file_add(archive.get(), name.c_str(), bytes.get(), ZIP_FL_ENC_UTF_8);
    check(index >= 0);
    zip_source_keep(bytes.get());
    check(zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0);
  }
  const bool isClosed = zip_close(archive.get()) == 0;
  if (isClosed) std::ignore = archive.release();  // closing freed it
  check(isClosed);
}

}  // namespace lamina::detail

// What reading and writing zips share.
#pragma once

#include <zip.h>

#include <memory>
#include <string>

namespace lamina::detail {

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
zip_t* openZip(const ZipSource& source, int flags, ZipError& error);

}  // namespace lamina::detail

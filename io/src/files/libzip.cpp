#include "files/libzip.hpp"

#include <mutex>

namespace lamina::detail {

zip_t* openZip(const ZipSource& source, int flags, ZipError& error) {
  // libzip calls mktime, whose own lock ThreadSanitizer cannot see.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  zip_t* archive = source ? zip_open_from_source(source.get(), flags, error.get()) : nullptr;
  if (archive != nullptr) zip_source_keep(source.get());
  return archive;
}

}  // namespace lamina::detail

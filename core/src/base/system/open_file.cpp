#include "core/open_file.hpp"

#include "core/fail.hpp"

#include <cerrno>
#include <system_error>

namespace lamina::detail {

void OpenFile::refuseToRead(int errorNumber) {
  fail<IoError>("cannot read it: {}", std::generic_category().message(errorNumber));
}

std::int64_t OpenFile::size() const {
  if (isFolder_) refuseToRead(EISDIR);
  if (!isRegular_) throw IoError("cannot read it: it is not a regular file");
  return size_;
}

}  // namespace lamina::detail

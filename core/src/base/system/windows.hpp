// Windows' own header, and what its users here share.
#pragma once

#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <cerrno>
#include <system_error>

namespace lamina::detail {

/// The latest failure of a call to Windows, as a value for errno.
inline int latestErrorNumber() {
  const std::error_condition condition =
      std::system_category().default_error_condition(static_cast<int>(GetLastError()));
  return condition.category() == std::generic_category() ? condition.value() : EIO;
}

inline HANDLE handleOf(int descriptor) { return reinterpret_cast<HANDLE>(_get_osfhandle(descriptor)); }

}  // namespace lamina::detail

// An atomic's own `wait` and `notify_all`, except on Windows, where those of GCC 12 lose a call now and then.
#pragma once

#include <atomic>
#include <cstdint>

namespace lamina::detail {

/// It may also return for no reason.
void sleepWhile(std::atomic<std::uint32_t>& value, std::uint32_t old);
void wakeAll(std::atomic<std::uint32_t>& value);

}  // namespace lamina::detail

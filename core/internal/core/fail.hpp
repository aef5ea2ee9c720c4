// Throwing errors with formatted messages.
#pragma once

#include <lamina/core/dtype.hpp>
#include <lamina/core/error.hpp>
#include <lamina/core/shape.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <concepts>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

template <>
struct fmt::is_range<lamina::Shape, char> : std::false_type {};

template <class T>
  requires std::same_as<T, lamina::Shape> || std::same_as<T, lamina::Dim>
struct fmt::formatter<T> : fmt::formatter<fmt::string_view> {
  auto format(const T& value, auto& context) const {
    return fmt::formatter<fmt::string_view>::format(value.toString(), context);
  }
};

namespace lamina::detail {

/// Work was given up as too long, so it is no use to try it again in another way.
class LimitError : public ValueError {
 public:
  using ValueError::ValueError;
};

/// A size was read that is None. With real sizes, the same work may succeed, or fail for its true cause.
class UnknownSizeError : public ShapeError {
 public:
  using ShapeError::ShapeError;
};

template <std::derived_from<Error> Kind, class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  throw Kind(fmt::format(message, std::forward<Arguments>(arguments)...));
}

/// Runs `work`, and puts `place` in front of any error's message. A callable `place` is only called on failure.
template <class Place, class Work>
decltype(auto) withContext(const Place& place, Work&& work) {
  try {
    return std::forward<Work>(work)();
  } catch (Error& error) {
    if constexpr (std::invocable<Place>) {
      error.addContext(place());
    } else {
      error.addContext(place);
    }
    throw;
  }
}

/// Text from a file or a user, with control characters escaped so that it cannot steer a terminal.
std::string printable(std::string_view text);

/// `printable` text in quotes, cut short if it is long.
std::string quote(std::string_view text);

/// "1 input", "2 inputs".
template <std::integral Count>
std::string countOf(Count count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace lamina::detail

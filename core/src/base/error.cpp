#include "core/fail.hpp"

#include <algorithm>

namespace lamina {

Error::Error(std::string message) : message_(std::make_shared<const std::string>(std::move(message))) {}

const char* Error::what() const noexcept { return message_->c_str(); }

void Error::addContext(std::string_view place) {
  message_ = std::make_shared<const std::string>(fmt::format("{}: {}", place, *message_));
}

namespace detail {

std::string printable(std::string_view text) {
  // fmt escapes control characters and invalid UTF-8, and adds quotes that are not wanted here.
  const std::string escaped = fmt::format("{:?}", text);
  return escaped.substr(1, escaped.size() - 2);
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 120;
  return fmt::format("'{}{}'", printable(text.substr(0, longest)), text.size() > longest ? "..." : "");
}

}  // namespace detail
}  // namespace lamina

#pragma once

#include <cstdint>
#include <optional>

namespace lamina::detail {

/// Which keys a query may attend to, apart from any masks.
struct Visibility {
  /// What becomes of the score of a key that it may not. The three differ only for a query that sees no key at all.
  enum class Hiding : std::uint8_t {
    Replace,         ///< With `hiddenScore`, so that all keys then get equal shares
    ReplaceAndZero,  ///< The same, but the key's share is then set to zero
    Lower            ///< By adding `hiddenScore`, so that the gradient still passes
  };
  static constexpr float hiddenScore = -1e9F;

  Hiding hiding = Hiding::Replace;
  bool isCausal = false;
  std::optional<int> window{};  ///< A key must be fewer steps away than this
};

}  // namespace lamina::detail

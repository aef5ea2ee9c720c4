#pragma once

#include <lamina/core/config.hpp>

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace lamina::detail {

/// Marks the configs and the HDF5 files that lamina wrote. Keras does not look at it.
inline constexpr const char* laminaVersionKey = "lamina_version";

/// Beside that, it numbers the revisions of what lamina writes. The first, of 0.1.0, has no such key.
inline constexpr const char* laminaFormatKey = "lamina_format";
inline constexpr int laminaFormat = 2;

/// Which Keras wrote a config. The same words mean different things in different releases.
class Dialect {
 public:
  using Version = std::array<int, 3>;

  /// The release whose format lamina writes.
  static constexpr std::string_view written = "3.15.1";

  /// Goes by the `version` that the file states or, without one, by the form of the `model`.
  Dialect(const std::optional<std::string>& version, const Config& model, bool isTheano);

  /// 1, 2, which includes tf.keras, or 3.
  int generation() const { return version_[0]; }
  /// A file that states no version counts as the last release of its generation, or as the first ones of Keras 1.
  bool isBefore(const Version& release) const { return version_ < release; }
  /// Keras from before it became a part of TensorFlow.
  bool isStandalone() const { return isBefore({2, 4, 0}) && !tensorFlow_; }
  bool isTheano() const { return isTheano_; }

  /// Its files stay as that release ran them, also where Keras 3 runs them otherwise.
  bool isFirstLamina() const { return isFirstLamina_; }
  /// Whether BatchNormalization kept the standard deviation where it later kept the variance.
  bool storesDeviations() const { return isBefore({1, 0, isTheano_ ? 7 : 6}); }

  /// Whether anything in the model makes or takes a mask. Otherwise, how a release treated them cannot matter.
  bool usesMasks() const { return usesMasks_; }
  bool usesAttentionScores() const { return usesAttentionScores_; }

 private:
  void parse(const std::string& version);

  bool isTheano_;
  bool isFirstLamina_;
  bool usesMasks_;
  bool usesAttentionScores_;
  Version version_{};
  bool tensorFlow_ = false;
};

}  // namespace lamina::detail

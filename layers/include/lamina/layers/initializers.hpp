#pragma once

#include <lamina/core/config.hpp>
#include <lamina/core/tensor.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// How a weight gets its first value: one of Keras' names, such as "he_normal", or one of the classes below. The
/// distributions are Keras', but the numbers drawn from them are not.
class Initializer {
 public:
  /// Throws ValueError, listing the names, if there is no such initializer.
  Initializer(const char* name) : Initializer(std::string(name)) {}
  Initializer(const std::string& name);
  /// As it stands in a saved file. A class that lamina does not know is an error only once it is used.
  Initializer(std::string className, Config config);

  const std::string& className() const { return className_; }
  const Config& config() const { return config_; }

  /// New values. Without a seed in its config, it uses `seed` or else draws one.
  Tensor operator()(const Shape& shape, std::optional<std::uint64_t> seed = {}) const;

 private:
  std::string className_;
  Config config_;
};

struct SeedOptions {
  std::optional<std::int64_t> seed{};
};

struct NormalOptions {
  float mean = 0;
  float stddev = 0.05F;
  std::optional<std::int64_t> seed{};
};

struct UniformOptions {
  float minval = -0.05F;
  float maxval = 0.05F;
  std::optional<std::int64_t> seed{};
};

struct VarianceScalingOptions {
  float scale = 1;
  std::string mode = "fan_in";                    ///< Or "fan_out" or "fan_avg"
  std::string distribution = "truncated_normal";  ///< Or "untruncated_normal" or "uniform"
  std::optional<std::int64_t> seed{};
};

struct OrthogonalOptions {
  float gain = 1;
  std::optional<std::int64_t> seed{};
};

struct STFTInitializerOptions {
  std::string side = "real";                       ///< Or "imag"
  std::optional<std::string> window = "hann";      ///< Or "hamming", "blackman" or "boxcar"
  std::optional<std::string> scaling = "density";  ///< Or "spectrum"
  bool periodic = false;
};

// NOLINTBEGIN(readability-identifier-naming): these stand for Keras' classes
namespace initializers {

/// One value for every element.
Initializer Zeros();
Initializer Ones();
Initializer Constant(float value = 0);
/// The identity matrix times `gain`.
Initializer Identity(float gain = 1);
/// Draws each element on its own.
Initializer RandomNormal(const NormalOptions& options = {});
/// Redraws values more than two standard deviations from the mean.
Initializer TruncatedNormal(const NormalOptions& options = {});
/// From `minval` up to but not including `maxval`.
Initializer RandomUniform(const UniformOptions& options = {});
/// A variance of `scale` over the number of the weight's inputs, its outputs, or their average.
Initializer VarianceScaling(const VarianceScalingOptions& options = {});
/// VarianceScaling by the average (Glorot), twice by the inputs (He), or by the inputs (LeCun).
Initializer GlorotNormal(const SeedOptions& options = {});
Initializer GlorotUniform(const SeedOptions& options = {});
Initializer HeNormal(const SeedOptions& options = {});
Initializer HeUniform(const SeedOptions& options = {});
Initializer LecunNormal(const SeedOptions& options = {});
Initializer LecunUniform(const SeedOptions& options = {});
/// A random matrix whose rows or columns, whichever are fewer, are orthonormal.
Initializer Orthogonal(const OrthogonalOptions& options = {});
/// The kernel, of shape (frame length, 1, frequencies), with which a convolution is a short-time Fourier transform.
Initializer STFT(const STFTInitializerOptions& options = {});

}  // namespace initializers
// NOLINTEND(readability-identifier-naming)

}  // namespace lamina
LAMINA_END_PUBLIC

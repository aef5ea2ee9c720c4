// Layers that act only during training, and otherwise give their input back.
#pragma once

#include <lamina/core/spatial.hpp>
#include <lamina/layers/built_in.hpp>

LAMINA_BEGIN_PUBLIC
namespace lamina {

struct DropoutOptions {
  std::optional<Shape>
      noiseShape{};  ///< With a 1 on each axis that is dropped as a whole, and `None` for the input's size
  std::optional<std::int64_t> seed{};
  std::string name{};
};

struct SpatialDropoutOptions {
  DataFormat dataFormat = DataFormat::ChannelsLast;
  std::optional<std::int64_t> seed{};
  std::string name{};
};

struct NoiseOptions {
  std::optional<std::int64_t> seed{};
  std::string name{};
};

namespace detail {

class NoiseLayer : public UnaryLayer {
 protected:
  using UnaryLayer::UnaryLayer;

 private:
  bool keepsMask() const override { return true; }
};

class SpatialDropout : public NoiseLayer {
 public:
  std::string className() const override;

 protected:
  SpatialDropout(int rank, float rate, const SpatialDropoutOptions& options);

 private:
  void describe(Fields& fields) override;
  void checkInput(const Shape& input) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  int rank_;
  float rate_;
  SpatialDropoutOptions options_;
};

}  // namespace detail

/// Sets a share `rate` of the elements to 0, and scales up the rest to keep the mean.
class Dropout final : public LayerOf<Dropout, detail::NoiseLayer> {
 public:
  explicit Dropout(float rate, const DropoutOptions& options = {});
  std::string className() const override { return "Dropout"; }

 private:
  void describe(detail::Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;

  float rate_;
  DropoutOptions options_;
};

/// Dropout for selu networks, which keeps a mean of 0 and a variance of 1.
class AlphaDropout final : public LayerOf<AlphaDropout, detail::NoiseLayer> {
 public:
  explicit AlphaDropout(float rate, const DropoutOptions& options = {});
  std::string className() const override { return "AlphaDropout"; }

 private:
  void describe(detail::Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;

  float rate_;
  DropoutOptions options_;
};

/// Drops whole channels.
template <int Rank>
class SpatialDropoutND final : public LayerOf<SpatialDropoutND<Rank>, detail::SpatialDropout> {
 public:
  explicit SpatialDropoutND(float rate, const SpatialDropoutOptions& options = {})
      : SpatialDropoutND::LayerOf(Rank, rate, options) {}
};

using SpatialDropout1D = SpatialDropoutND<1>;
using SpatialDropout2D = SpatialDropoutND<2>;
using SpatialDropout3D = SpatialDropoutND<3>;

/// Multiplies by normal noise of mean 1 and variance rate / (1 - rate).
class GaussianDropout final : public LayerOf<GaussianDropout, detail::NoiseLayer> {
 public:
  explicit GaussianDropout(float rate, const NoiseOptions& options = {});
  std::string className() const override { return "GaussianDropout"; }

 private:
  void describe(detail::Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;

  float rate_;
  std::optional<std::int64_t> seed_;
};

/// Adds normal noise.
class GaussianNoise final : public LayerOf<GaussianNoise, detail::NoiseLayer> {
 public:
  explicit GaussianNoise(float stddev, const NoiseOptions& options = {})
      : LayerOf(options.name), stddev_(stddev), seed_(options.seed) {}
  std::string className() const override { return "GaussianNoise"; }

 private:
  void describe(detail::Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;

  float stddev_;
  std::optional<std::int64_t> seed_;
};

struct ActivityRegularizationOptions {
  float l1 = 0;
  float l2 = 0;
  std::string name{};
};

/// Gives its input back, and adds a penalty on it to the loss of `fit` and `evaluate`.
class ActivityRegularization final : public LayerOf<ActivityRegularization, detail::NoiseLayer> {
 public:
  explicit ActivityRegularization(const ActivityRegularizationOptions& options = {})
      : LayerOf(options.name), options_(options) {}
  std::string className() const override { return "ActivityRegularization"; }

 private:
  void describe(detail::Fields& fields) override;
  Tensor transform(const Tensor& x, Context& /*context*/) const override { return x; }

  ActivityRegularizationOptions options_;
};

}  // namespace lamina
LAMINA_END_PUBLIC

#pragma once

#include <lamina/core/spatial.hpp>
#include <lamina/layers/built_in.hpp>

LAMINA_BEGIN_PUBLIC
namespace lamina {

struct FlattenOptions {
  DataFormat dataFormat = DataFormat::ChannelsLast;  ///< If channels are first, they are moved last beforehand
  std::string name{};
};

/// Takes (batch, ...) and gives (batch, the product of the rest).
class Flatten final : public LayerOf<Flatten, detail::UnaryLayer> {
 public:
  explicit Flatten(const FlattenOptions& options = {}) : LayerOf(options.name), dataFormat_(options.dataFormat) {}
  std::string className() const override { return "Flatten"; }

 private:
  void describe(detail::Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;

  DataFormat dataFormat_;
};

/// Gives each sample the `targetShape`, in which one size may be -1.
class Reshape final : public LayerOf<Reshape, detail::UnaryLayer> {
 public:
  explicit Reshape(const Shape& targetShape, const LayerOptions& options = {});
  std::string className() const override { return "Reshape"; }

 private:
  void describe(detail::Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;

  Shape target_;
};

/// Reorders the axes after the batch, which are numbered from 1: `{2, 1}` swaps the two.
class Permute final : public LayerOf<Permute, detail::UnaryLayer> {
 public:
  explicit Permute(const Sizes& dims, const LayerOptions& options = {});
  std::string className() const override { return "Permute"; }

 private:
  void describe(detail::Fields& fields) override;
  void checkInput(const Shape& input) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  std::vector<int> dims_;
};

/// Takes (batch, features) and gives (batch, n, features).
class RepeatVector final : public LayerOf<RepeatVector, detail::UnaryLayer> {
 public:
  explicit RepeatVector(int n, const LayerOptions& options = {});
  std::string className() const override { return "RepeatVector"; }

 private:
  void describe(detail::Fields& fields) override;
  void checkInput(const Shape& input) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  int n_;
};

struct UpSamplingOptions {
  DataFormat dataFormat = DataFormat::ChannelsLast;      ///< Not for UpSampling1D
  Interpolation interpolation = Interpolation::Nearest;  ///< For UpSampling2D only
  std::string name{};
  bool halfPixelCenters = true;  ///< False interpolates as Keras 2.2 and 2.3 did
};

namespace detail {

class UpSampling : public UnaryLayer {
 public:
  std::string className() const override;

 protected:
  UpSampling(int rank, Sizes size, const UpSamplingOptions& options);

 private:
  void describe(Fields& fields) override;
  void normalize();
  void checkInput(const Shape& input) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  int rank_;
  Sizes size_;
  UpSamplingOptions options_;
  /// What interpolating makes of integers: "round", "truncate" or "float32", or a narrow dtype to round and clip to.
  std::string integers_ = "round";
};

}  // namespace detail

/// Makes each spatial axis `size` times as long.
template <int Rank>
class UpSamplingND final : public LayerOf<UpSamplingND<Rank>, detail::UpSampling> {
 public:
  explicit UpSamplingND(Sizes size = 2, const UpSamplingOptions& options = {})
      : UpSamplingND::LayerOf(Rank, std::move(size), options) {}
};

using UpSampling1D = UpSamplingND<1>;
using UpSampling2D = UpSamplingND<2>;
using UpSampling3D = UpSamplingND<3>;

}  // namespace lamina
LAMINA_END_PUBLIC

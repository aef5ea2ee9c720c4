// Pooling. Each layer takes (batch, spatial..., channels), or (batch, channels, spatial...) if channels are first.
#pragma once

#include <lamina/core/spatial.hpp>
#include <lamina/layers/padding.hpp>

LAMINA_BEGIN_PUBLIC
namespace lamina {

struct PoolingOptions {
  Sizes strides{};  ///< Empty means the pool size
  Padding padding = Padding::Valid;
  DataFormat dataFormat = DataFormat::ChannelsLast;
  std::string name{};
};

struct GlobalPoolingOptions {
  DataFormat dataFormat = DataFormat::ChannelsLast;
  bool keepDims = false;
  std::string name{};
};

namespace detail {

enum class PoolKind : std::uint8_t { Max, Average };

class Pooling : public UnaryLayer {
 public:
  std::string className() const override;

 protected:
  Pooling(PoolKind kind, int rank, Sizes poolSize, const PoolingOptions& options);

 private:
  void describe(Fields& fields) override;
  void normalize();
  void checkInput(const Shape& input) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  PoolKind kind_;
  int rank_;
  Sizes poolSize_;
  PoolingOptions options_;
};

class GlobalPooling : public UnaryLayer {
 public:
  std::string className() const override;

 protected:
  GlobalPooling(PoolKind kind, int rank, const GlobalPoolingOptions& options)
      : UnaryLayer(options.name), kind_(kind), rank_(rank), options_(options) {}

 private:
  void describe(Fields& fields) override;
  void checkInput(const Shape& input) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  PoolKind kind_;
  int rank_;
  GlobalPoolingOptions options_;
};

class AdaptivePooling : public UnaryLayer {
 public:
  std::string className() const override;

 protected:
  AdaptivePooling(PoolKind kind, int rank, const Sizes& outputSize, const DataFormatOptions& options);

 private:
  void describe(Fields& fields) override;
  void checkInput(const Shape& input) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  PoolKind kind_;
  int rank_;
  Sizes outputSize_;
  DataFormat dataFormat_;
};

}  // namespace detail

/// The largest or the average value in each window. Padding takes no part in either.
template <detail::PoolKind Kind, int Rank>
class PoolingND final : public LayerOf<PoolingND<Kind, Rank>, detail::Pooling> {
 public:
  explicit PoolingND(Sizes poolSize = 2, const PoolingOptions& options = {})
      : PoolingND::LayerOf(Kind, Rank, std::move(poolSize), options) {}
};

using MaxPooling1D = PoolingND<detail::PoolKind::Max, 1>;
using MaxPooling2D = PoolingND<detail::PoolKind::Max, 2>;
using MaxPooling3D = PoolingND<detail::PoolKind::Max, 3>;
using AveragePooling1D = PoolingND<detail::PoolKind::Average, 1>;
using AveragePooling2D = PoolingND<detail::PoolKind::Average, 2>;
using AveragePooling3D = PoolingND<detail::PoolKind::Average, 3>;

/// Pools over all the spatial axes, and gives (batch, channels). GlobalAveragePooling1D leaves out masked steps.
template <detail::PoolKind Kind, int Rank>
class GlobalPoolingND final : public LayerOf<GlobalPoolingND<Kind, Rank>, detail::GlobalPooling> {
 public:
  explicit GlobalPoolingND(const GlobalPoolingOptions& options = {}) : GlobalPoolingND::LayerOf(Kind, Rank, options) {}
};

using GlobalMaxPooling1D = GlobalPoolingND<detail::PoolKind::Max, 1>;
using GlobalMaxPooling2D = GlobalPoolingND<detail::PoolKind::Max, 2>;
using GlobalMaxPooling3D = GlobalPoolingND<detail::PoolKind::Max, 3>;
using GlobalAveragePooling1D = GlobalPoolingND<detail::PoolKind::Average, 1>;
using GlobalAveragePooling2D = GlobalPoolingND<detail::PoolKind::Average, 2>;
using GlobalAveragePooling3D = GlobalPoolingND<detail::PoolKind::Average, 3>;

/// Pools with whatever windows give the spatial sizes `outputSize`.
template <detail::PoolKind Kind, int Rank>
class AdaptivePoolingND final : public LayerOf<AdaptivePoolingND<Kind, Rank>, detail::AdaptivePooling> {
 public:
  explicit AdaptivePoolingND(const Sizes& outputSize, const DataFormatOptions& options = {})
      : AdaptivePoolingND::LayerOf(Kind, Rank, outputSize, options) {}
};

using AdaptiveMaxPooling1D = AdaptivePoolingND<detail::PoolKind::Max, 1>;
using AdaptiveMaxPooling2D = AdaptivePoolingND<detail::PoolKind::Max, 2>;
using AdaptiveMaxPooling3D = AdaptivePoolingND<detail::PoolKind::Max, 3>;
using AdaptiveAveragePooling1D = AdaptivePoolingND<detail::PoolKind::Average, 1>;
using AdaptiveAveragePooling2D = AdaptivePoolingND<detail::PoolKind::Average, 2>;
using AdaptiveAveragePooling3D = AdaptivePoolingND<detail::PoolKind::Average, 3>;

}  // namespace lamina
LAMINA_END_PUBLIC

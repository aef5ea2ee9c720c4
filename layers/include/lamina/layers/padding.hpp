// Layers that add elements to the ends of axes, or take them away.
#pragma once

#include <lamina/core/ops/pad.hpp>
#include <lamina/core/spatial.hpp>
#include <lamina/layers/built_in.hpp>

#include <array>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

struct DataFormatOptions {
  DataFormat dataFormat = DataFormat::ChannelsLast;
  std::string name{};
};

struct ConstantPaddingOptions {
  float value = 0;
  std::string name{};
};

namespace detail {

/// Pads or crops the spatial axes, for any rank.
class MarginLayer : public UnaryLayer {
 public:
  std::string className() const override;
  DataFormat dataFormat() const { return dataFormat_; }

 protected:
  enum class Action : std::uint8_t { Pad, Crop };

  MarginLayer(Action action, int rank, const Margins& margins, const DataFormatOptions& options);

  template <std::size_t Count>
  std::array<int, Count> amounts() const {
    std::array<int, Count> sides{};
    for (std::size_t side = 0; side < Count; ++side) {
      sides[side] = side % 2 == 0 ? margins_[side / 2].before : margins_[side / 2].after;
    }
    return sides;
  }

 private:
  const char* argumentName() const { return action_ == Action::Pad ? "padding" : "cropping"; }
  int rank() const { return static_cast<int>(margins_.size()); }
  void describe(Fields& fields) override;
  void checkInput(const Shape& input) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  Action action_;
  std::vector<Margin> margins_;
  DataFormat dataFormat_;
};

/// `ops::pad` as a layer, in any mode.
class PadLayer : public UnaryLayer {
 public:
  std::string className() const override;
  const std::vector<int>& head() const { return head_; }
  const std::vector<int>& tail() const { return tail_; }

 protected:
  PadLayer(std::vector<int> head, std::vector<int> tail, const PadOptions& options, std::string name);

 private:
  void describe(Fields& fields) override;
  void validate() const;
  void checkInput(const Shape& input) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  std::vector<int> head_;
  std::vector<int> tail_;
  PadOptions options_;
};

}  // namespace detail

/// Adds zeros around the spatial axes of (batch, spatial..., channels), or of (batch, channels, spatial...).
template <int Rank>
class ZeroPaddingND final : public LayerOf<ZeroPaddingND<Rank>, detail::MarginLayer> {
 public:
  explicit ZeroPaddingND(const Margins& padding = 1, const DataFormatOptions& options = {})
      : ZeroPaddingND::LayerOf(ZeroPaddingND::Action::Pad, Rank, padding, options) {}

  /// Before and after each axis in turn: for an image, top, bottom, left and right.
  std::array<int, std::size_t{2} * Rank> padding() const { return this->template amounts<2 * Rank>(); }
};

using ZeroPadding1D = ZeroPaddingND<1>;
using ZeroPadding2D = ZeroPaddingND<2>;
using ZeroPadding3D = ZeroPaddingND<3>;

/// Cuts elements off the ends of the spatial axes.
template <int Rank>
class CroppingND final : public LayerOf<CroppingND<Rank>, detail::MarginLayer> {
 public:
  explicit CroppingND(const Margins& cropping = Rank == 2 ? 0 : 1, const DataFormatOptions& options = {})
      : CroppingND::LayerOf(CroppingND::Action::Crop, Rank, cropping, options) {}

  /// Before and after each axis in turn.
  std::array<int, std::size_t{2} * Rank> cropping() const { return this->template amounts<2 * Rank>(); }
};

using Cropping1D = CroppingND<1>;
using Cropping2D = CroppingND<2>;
using Cropping3D = CroppingND<3>;

/// `ops::pad` for an input of any rank. `head` and `tail` align with its last axes, and cannot pad the batch axis.
template <PadMode Mode>
class PaddingOf final : public LayerOf<PaddingOf<Mode>, detail::PadLayer> {
 public:
  PaddingOf(std::vector<int> head, std::vector<int> tail, const LayerOptions& options = {})
    requires(Mode != PadMode::Constant)
      : PaddingOf::LayerOf(std::move(head), std::move(tail), {Mode}, options.name) {}
  PaddingOf(std::vector<int> head, std::vector<int> tail, const ConstantPaddingOptions& options = {})
    requires(Mode == PadMode::Constant)
      : PaddingOf::LayerOf(std::move(head), std::move(tail), {Mode, options.value}, options.name) {}
};

using ZeroPadding = PaddingOf<PadMode::Zero>;
using ConstantPadding = PaddingOf<PadMode::Constant>;
using CircularPadding = PaddingOf<PadMode::Circular>;
using ReflectionPadding = PaddingOf<PadMode::Reflection>;
using ReplicationPadding = PaddingOf<PadMode::Replication>;

}  // namespace lamina
LAMINA_END_PUBLIC

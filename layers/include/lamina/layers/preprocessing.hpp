#pragma once

#include <lamina/layers/built_in.hpp>

#include <initializer_list>
#include <vector>

namespace lamina {

/// One number for all channels, or one for each.
class PerChannel {
 public:
  PerChannel(double all) : values_{static_cast<float>(all)} {}
  PerChannel(std::initializer_list<float> each) : values_(each) {}
  PerChannel(std::vector<float> each) : values_(std::move(each)) {}

  const std::vector<float>& values() const { return values_; }

 private:
  std::vector<float> values_;
};

struct RescalingOptions {
  PerChannel offset = 0;
  std::string name{};
};

/// x * scale + offset, as float32. Lists of values apply along the last axis.
class Rescaling final : public LayerOf<Rescaling, detail::UnaryLayer> {
 public:
  explicit Rescaling(PerChannel scale, const RescalingOptions& options = {})
      : LayerOf(options.name), scale_(std::move(scale)), offset_(options.offset) {}
  std::string className() const override { return "Rescaling"; }

 private:
  void describe(detail::Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;
  bool keepsMask() const override { return true; }

  PerChannel scale_;
  PerChannel offset_;
};

}  // namespace lamina

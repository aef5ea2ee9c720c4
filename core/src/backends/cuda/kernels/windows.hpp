// Pools, and the plain kernels for what cuDNN serves. Channels are last, and each element of the result has a thread.
#pragma once

#include "backends/cuda/kernels/memory.hpp"

namespace lamina::detail::cuda::kernels {

/// A window's way over a batch. Pixels are numbered through the whole batch, and taps through the window.
struct Windows {
  struct Axis {
    std::int64_t input = 1;
    std::int64_t output = 1;
    int size = 1;
    int stride = 1;
    int dilation = 1;
    int padding = 0;  ///< Before the input

    /// What the tap reads for an output position, or `outside`.
    LAMINA_ON_ANY_DEVICE std::int64_t inputFor(std::int64_t position, std::int64_t tap) const {
      const std::int64_t source = position * stride + tap * dilation - padding;
      return source >= 0 && source < input ? source : outside;
    }
    /// The output position for which the tap reads an input position, or `outside`.
    LAMINA_ON_ANY_DEVICE std::int64_t outputFor(std::int64_t position, std::int64_t tap) const {
      const std::int64_t start = position + padding - tap * dilation;
      return start >= 0 && start % stride == 0 && start / stride < output ? start / stride : outside;
    }
  };

  std::int64_t samples = 0;
  std::array<Axis, 3> axes{};  ///< A window of a lower rank has the last ones

  LAMINA_ON_ANY_DEVICE std::int64_t taps() const { return std::int64_t{axes[0].size} * axes[1].size * axes[2].size; }
  LAMINA_ON_ANY_DEVICE std::int64_t inputPixels() const {
    return samples * axes[0].input * axes[1].input * axes[2].input;
  }
  LAMINA_ON_ANY_DEVICE std::int64_t outputPixels() const {
    return samples * axes[0].output * axes[1].output * axes[2].output;
  }

  /// The input pixel that one tap reads for an output pixel, or `outside`.
  LAMINA_ON_ANY_DEVICE std::int64_t inputFor(std::int64_t pixel, std::int64_t tap) const {
    std::int64_t source = 0;
    std::int64_t stride = 1;
    for (int index = 2; index >= 0; --index) {
      const Axis& axis = axes[index];
      const std::int64_t position = axis.inputFor(pixel % axis.output, tap % axis.size);
      if (position == outside) return outside;
      source += position * stride;
      stride *= axis.input;
      pixel /= axis.output;
      tap /= axis.size;
    }
    return source + pixel * stride;
  }

  /// Calls `visit(tap, input pixel)` for the taps of an output pixel that are not padding, in order.
  template <class Visit>
  LAMINA_ON_ANY_DEVICE void forEachInput(std::int64_t pixel, const Visit& visit) const {
    forEachPartner<true>(pixel, visit);
  }
  /// Calls `visit(tap, output pixel)` for the windows that read an input pixel.
  template <class Visit>
  LAMINA_ON_ANY_DEVICE void forEachOutput(std::int64_t pixel, const Visit& visit) const {
    forEachPartner<false>(pixel, visit);
  }

 private:
  template <bool IsOutput, class Visit>
  LAMINA_ON_ANY_DEVICE void forEachPartner(std::int64_t pixel, const Visit& visit) const {
    std::array<std::int64_t, 3> own{};
    for (int index = 2; index >= 0; --index) {
      const std::int64_t size = IsOutput ? axes[index].output : axes[index].input;
      own[index] = pixel % size;
      pixel /= size;
    }
    const auto descend = [&](int index, std::int64_t outer, int tap) {
      const Axis& axis = axes[index];
      const std::int64_t position = IsOutput ? axis.inputFor(own[index], tap) : axis.outputFor(own[index], tap);
      return position == outside ? position : outer * (IsOutput ? axis.input : axis.output) + position;
    };
    for (int depth = 0; depth < axes[0].size; ++depth) {
      const std::int64_t plane = descend(0, pixel, depth);
      for (int height = 0; plane != outside && height < axes[1].size; ++height) {
        const std::int64_t row = descend(1, plane, height);
        for (int width = 0; row != outside && width < axes[2].size; ++width) {
          const std::int64_t partner = descend(2, row, width);
          if (partner != outside) visit((std::int64_t{depth} * axes[1].size + height) * axes[2].size + width, partner);
        }
      }
    }
  }
};

struct Pool {
  Windows windows{};
  std::int64_t channels = 0;
  bool averages = false;

  LAMINA_ON_ANY_DEVICE void operator()(std::int64_t element, const Memory& memory) const {
    const float* const input = memory.operand(0) + element % channels;
    float total = averages ? 0 : -std::numeric_limits<float>::infinity();
    std::int64_t count = 0;
    windows.forEachInput(element / channels, [&](std::int64_t, std::int64_t pixel) {
      total = combine(averages ? op::Binary::Kind::Add : op::Binary::Kind::Maximum, total, input[pixel * channels]);
      ++count;
    });
    memory.result()[element] = averages ? total / static_cast<float>(count) : total;
  }
};

/// See op::MaxPoolGradient.
struct MaxPoolGradient {
  Windows windows{};
  std::int64_t channels = 0;

  LAMINA_ON_ANY_DEVICE void operator()(std::int64_t element, const Memory& memory) const {
    const std::int64_t channel = element % channels;
    const float* const input = memory.operand(0);
    float total = 0;
    windows.forEachOutput(element / channels, [&](std::int64_t own, std::int64_t pooled) {
      if (input[element] != memory.operand(1)[pooled * channels + channel]) return;
      bool isFirst = true;
      windows.forEachInput(pooled, [&](std::int64_t tap, std::int64_t pixel) {
        isFirst = isFirst && (tap >= own || input[pixel * channels + channel] != input[element]);
      });
      if (isFirst) total += memory.operand(2)[pooled * channels + channel];
    });
    memory.result()[element] = total;
  }
};

/// A convolution or one of its gradients, as cuDNN takes it: the padding is the same at both ends, and the weights are
/// (filters, taps, channels / groups).
struct Convolution {
  /// What it gives. The operands are the input and the weights, the output and the weights, or the input and the
  /// output.
  enum class Gives : std::uint8_t { Output, Input, Weights };

  Gives gives{};
  Windows windows{};
  std::int64_t channels = 0;
  std::int64_t filters = 0;
  std::int64_t groups = 1;
  bool mayRound = false;  ///< Its operands, to TF32

  LAMINA_ON_ANY_DEVICE void operator()(std::int64_t element, const Memory& memory) const {
    const float* const first = memory.operand(0);
    const float* const second = memory.operand(1);
    memory.result()[element] = gives == Gives::Output  ? outputAt(element, first, second)
                               : gives == Gives::Input ? inputAt(element, first, second)
                                                       : weightAt(element, first, second);
  }

 private:
  LAMINA_ON_ANY_DEVICE float outputAt(std::int64_t element, const float* input, const float* weights) const {
    const std::int64_t width = channels / groups;
    const std::int64_t filter = element % filters;
    input += filter / (filters / groups) * width;
    weights += filter * windows.taps() * width;
    float total = 0;
    windows.forEachInput(element / filters, [&](std::int64_t tap, std::int64_t pixel) {
      for (std::int64_t at = 0; at < width; ++at) total += input[pixel * channels + at] * weights[tap * width + at];
    });
    return total;
  }

  LAMINA_ON_ANY_DEVICE float inputAt(std::int64_t element, const float* output, const float* weights) const {
    const std::int64_t width = channels / groups;
    const std::int64_t count = filters / groups;
    const std::int64_t first = element % channels / width * count;
    weights += element % width;
    float total = 0;
    windows.forEachOutput(element / channels, [&](std::int64_t tap, std::int64_t pixel) {
      for (std::int64_t filter = first; filter < first + count; ++filter) {
        total += output[pixel * filters + filter] * weights[(filter * windows.taps() + tap) * width];
      }
    });
    return total;
  }

  LAMINA_ON_ANY_DEVICE float weightAt(std::int64_t element, const float* input, const float* output) const {
    const std::int64_t width = channels / groups;
    const Cell weight(element, windows.taps(), width);
    const std::int64_t channel = weight.outer / (filters / groups) * width + weight.inner;
    double total = 0;  // of as many terms as the batch has pixels
    for (std::int64_t pixel = 0; pixel < windows.outputPixels(); ++pixel) {
      const std::int64_t source = windows.inputFor(pixel, weight.place);
      if (source != outside) total += input[source * channels + channel] * output[pixel * filters + weight.outer];
    }
    return static_cast<float>(total);
  }
};

}  // namespace lamina::detail::cuda::kernels

#include <lamina/core/ops.hpp>
#include <lamina/layers/audio.hpp>

#include "core/spatial_axes.hpp"
#include "engine/checks.hpp"
#include "engine/fields.hpp"

#include <bit>

namespace lamina {

using namespace detail;

namespace {

STFTSpectrogramOptions validated(const STFTSpectrogramOptions& options) {
  checkPositive(options.frameStep.value_or(options.frameLength / 2), "frame_step");
  if (options.fftLength.value_or(options.frameLength) < checkPositive(options.frameLength, "frame_length")) {
    throw ValueError("fft_length cannot be less than frame_length");
  }
  if (options.padding != Padding::Valid && options.padding != Padding::Same)
    throw ValueError("padding must be valid or same");
  return options;
}

}  // namespace

STFTSpectrogram::STFTSpectrogram(const STFTSpectrogramOptions& options)
    : LayerOf(options.name, options.trainable), options_(validated(options)) {}

void STFTSpectrogram::describe(Fields& fields) {
  fields.choice("mode", options_.mode, {"log", "magnitude", "psd", "real", "imag", "angle", "stft"});
  fields("frame_length", options_.frameLength);
  fields("frame_step", options_.frameStep);
  fields("fft_length", options_.fftLength);
  fields("window", options_.window);
  fields("periodic", options_.periodic);
  fields("scaling", options_.scaling);
  fields("padding", options_.padding);
  fields("expand_dims", options_.expandDims);
  fields("data_format", options_.dataFormat);
  validated(options_);
}

void STFTSpectrogram::checkInput(const Shape& input) const { checkRank(input, 3); }

void STFTSpectrogram::addWeights(const Shape& /*input*/, Builder& builder) const {
  const Dim length =
      options_.fftLength ? Dim(*options_.fftLength) : Dim(std::bit_ceil<std::uint64_t>(options_.frameLength));
  const auto add = [&](const std::string& side) {
    builder.addWeight(
        side + "_kernel", {options_.frameLength, 1, length / 2 + 1},
        {.initializer = initializers::STFT({side, options_.window, options_.scaling, options_.periodic})});
  };
  if (options_.mode != SpectrogramMode::Imag) add("real");
  if (options_.mode != SpectrogramMode::Real) add("imag");
}

/// From (signals, samples, 1) to (signals, frames, frequencies).
Tensor STFTSpectrogram::spectrum(const Tensor& signals, Context& context) const {
  const auto part = [&](std::string_view kernel) {
    return ops::conv(signals, context.weight(kernel),
                     {options_.frameStep.value_or(options_.frameLength / 2), options_.padding});
  };
  if (options_.mode == SpectrogramMode::Real) return part("real_kernel");
  if (options_.mode == SpectrogramMode::Imag) return part("imag_kernel");
  const Tensor real = part("real_kernel");
  const Tensor imaginary = part("imag_kernel");
  if (options_.mode == SpectrogramMode::Angle) return ops::arctan2(imaginary, real);
  if (options_.mode == SpectrogramMode::Stft) return ops::concatenate({real, imaginary}, -1);
  const Tensor power = ops::square(real) + ops::square(imaginary);
  if (options_.mode == SpectrogramMode::Psd) {  // all but the two ends stand for a negative frequency too
    return power + ops::pad(ops::sliceAxis(power, -1, {1, -1}), {1}, {1});
  }
  const Tensor magnitude = ops::sqrt(ops::maximum(power, 1e-7F));
  return options_.mode == SpectrogramMode::Log ? ops::log(magnitude) : magnitude;
}

Tensor STFTSpectrogram::transform(const Tensor& x, Context& context) const {
  const Tensor byChannel = ops::moveAxis(x, channelAxis(options_.dataFormat), 1);
  const Shape signals = byChannel.shape().slice(0, 2);
  const Tensor spectra = spectrum(ops::reshape(byChannel, {signals.product(), byChannel.shape()[2], 1}), context);
  const Tensor images =
      ops::reshape(spectra, signals + spectra.shape().slice(1));  // batch, channels, frames, frequencies
  if (options_.expandDims) return ops::moveAxis(images, 1, channelAxis(options_.dataFormat));
  const Shape flat{signals[0], spectra.shape()[1], signals[1] * spectra.shape()[2]};
  return fromChannelsLast(ops::reshape(ops::moveAxis(images, 1, 2), flat), options_.dataFormat);
}

}  // namespace lamina

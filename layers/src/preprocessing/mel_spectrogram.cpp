#include <lamina/core/ops.hpp>
#include <lamina/layers/audio.hpp>

#include "core/tensor_access.hpp"
#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "engine/signal.hpp"
#include "layers/evaluation.hpp"

#include <cmath>
#include <numbers>

namespace lamina {

using namespace detail;

namespace {

MelSpectrogramOptions validated(const MelSpectrogramOptions& options) {
  checkPositive(options.sequenceStride, "sequence_stride");
  checkPositive(options.numMelBins, "num_mel_bins");
  if (checkPositive(options.sequenceLength.value_or(1), "sequence_length") >
      checkPositive(options.fftLength, "fft_length")) {
    throw ValueError("sequence_length cannot be more than fft_length");
  }
  if (const std::string window = options.window.value_or("hann"); window != "hann" && window != "hamming") {
    fail<ValueError>("window must be hann or hamming, but got {}", quote(window));
  }
  return options;
}

/// Of the transform's length, with the window in its middle.
Tensor taper(const MelSpectrogramOptions& options) {
  if (!options.window) return Tensor::full({}, 1);
  const int length = options.sequenceLength.value_or(options.fftLength);
  // TensorFlow's windows are periodic only at even lengths.
  const std::vector<double> window = signalWindow(*options.window, length, length % 2 == 0);
  const int spare = options.fftLength - length;
  return ops::pad(Tensor({length}, {window.begin(), window.end()}), {spare / 2}, {spare - spare / 2});
}

/// (frequencies, mel bins): a triangle for each bin, evenly spaced in mels.
Tensor melFilters(const MelSpectrogramOptions& options) {
  const auto mel = [](const Operand& hertz) { return ops::log1p(hertz / 700) * 1127; };
  const int frequencies = options.fftLength / 2 + 1;
  const Tensor bins = ops::expandDims(ops::arange(frequencies), -1);
  const int highest = options.samplingRate / 2;
  const Tensor lowest = mel(options.minFreq);
  const Tensor spacing =
      (mel(options.maxFreq.value_or(static_cast<float>(highest))) - lowest) / (options.numMelBins + 1.0);
  const Tensor position = (mel(bins * (options.samplingRate / 2.0 / std::max(frequencies - 1, 1))) - lowest) / spacing;
  return ops::where(bins, ops::relu(1 - ops::abs(position - 1 - ops::arange(options.numMelBins))), 0);
}

Tensor decibels(const Tensor& power, float floor) {
  return ops::log(ops::maximum(power, floor)) * (10 / std::numbers::ln10);
}

}  // namespace

MelSpectrogram::MelSpectrogram(const MelSpectrogramOptions& options)
    : LayerOf(options.name), options_(validated(options)) {}

void MelSpectrogram::describe(Fields& fields) {
  fields("fft_length", options_.fftLength);
  fields("sequence_stride", options_.sequenceStride);
  fields("sequence_length", options_.sequenceLength);
  fields("window", options_.window);
  fields("sampling_rate", options_.samplingRate);
  fields("num_mel_bins", options_.numMelBins);
  fields("min_freq", options_.minFreq);
  fields("max_freq", options_.maxFreq);
  fields("power_to_db", options_.powerToDb);
  fields("top_db", options_.topDb);
  fields("mag_exp", options_.magExp);
  fields("min_power", options_.minPower);
  fields("ref_power", options_.refPower);
  validated(options_);
}

Tensor MelSpectrogram::transform(const Tensor& x, Context& context) const {
  checkRank(x.shape(), 2);
  const int half = options_.fftLength / 2;
  const bool runs = Evaluation::of(context).computesValues();
  const Tensor window = runs ? taper(options_) : TensorAccess::abstract({{options_.fftLength}});
  const Tensor filters = runs ? melFilters(options_) : TensorAccess::abstract({{half + 1, options_.numMelBins}});

  const Tensor centred = ops::pad(x, {half}, {half}, {.mode = PadMode::Reflection});
  if (centred.shape().back().valueOr(options_.fftLength) < options_.fftLength) {
    fail<ShapeError>("the signal {} is too short for a frame of {}", x.shape(), options_.fftLength);
  }
  const ComplexTensor spectrum =
      ops::rfft(ops::extractSequences(centred, options_.fftLength, options_.sequenceStride) * window);
  const Tensor power = ops::square(spectrum.real) + ops::square(spectrum.imaginary);
  Tensor mels = ops::matmul(options_.magExp == 2 ? power : ops::power(power, options_.magExp / 2), filters);
  if (options_.powerToDb) {
    mels =
        decibels(mels, options_.minPower) - decibels(Tensor::full({}, std::abs(options_.refPower)), options_.minPower);
    mels = ops::maximum(mels, ops::max(mels) - options_.topDb);
  }
  return ops::moveAxis(mels, -1, 1);
}

}  // namespace lamina

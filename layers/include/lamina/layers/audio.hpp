// Layers that turn waveforms into spectra over time.
#pragma once

#include <lamina/layers/built_in.hpp>

#include <cstdint>
#include <optional>
#include <string>

LAMINA_BEGIN_PUBLIC
namespace lamina {

struct MelSpectrogramOptions {
  int fftLength = 2048;
  int sequenceStride = 512;
  std::optional<int> sequenceLength{};         ///< By default, fftLength
  std::optional<std::string> window = "hann";  ///< Or "hamming"
  int samplingRate = 16000;
  int numMelBins = 128;
  float minFreq = 20;
  std::optional<float> maxFreq{};  ///< By default, half the sampling rate
  bool powerToDb = true;
  float topDb = 80;  ///< As in Keras, this floor lies below the loudest value of the whole batch
  float magExp = 2;
  float minPower = 1e-10F;
  float refPower = 1;
  std::string name{};
};

/// Takes (batch, samples) and gives (batch, mel bins, frames).
class MelSpectrogram final : public LayerOf<MelSpectrogram, detail::UnaryLayer> {
 public:
  explicit MelSpectrogram(const MelSpectrogramOptions& options = {});

  std::string className() const override { return "MelSpectrogram"; }

 private:
  void describe(detail::Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;

  MelSpectrogramOptions options_;
};

/// What a spectrogram gives for each frequency. `Stft` is all the real parts and then all the imaginary ones.
enum class SpectrogramMode : std::uint8_t { Log, Magnitude, Psd, Real, Imag, Angle, Stft };

struct STFTSpectrogramOptions {
  SpectrogramMode mode = SpectrogramMode::Log;
  int frameLength = 256;
  std::optional<int> frameStep{};  ///< By default, half a frame
  std::optional<int> fftLength{};  ///< By default, the first power of two that holds a frame
  std::optional<std::string> window = "hann";
  bool periodic = false;
  std::optional<std::string> scaling = "density";
  Padding padding = Padding::Valid;
  bool expandDims = false;  ///< Keeps the channels on an axis of their own, as in an image
  DataFormat dataFormat = DataFormat::ChannelsLast;
  bool trainable = true;
  std::string name{};
};

/// A short-time Fourier transform whose kernels are weights. Takes (batch, samples, channels) and gives
/// (batch, frames, channels * frequencies).
class STFTSpectrogram final : public LayerOf<STFTSpectrogram, detail::UnaryLayer> {
 public:
  explicit STFTSpectrogram(const STFTSpectrogramOptions& options = {});

  std::string className() const override { return "STFTSpectrogram"; }

 private:
  void describe(detail::Fields& fields) override;
  void checkInput(const Shape& input) const override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;
  Tensor spectrum(const Tensor& signals, Context& context) const;

  STFTSpectrogramOptions options_;
};

}  // namespace lamina
LAMINA_END_PUBLIC

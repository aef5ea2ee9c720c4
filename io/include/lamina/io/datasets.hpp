// Training data from folders and from series, as Keras' `keras.utils` makes it.
#pragma once

#include <lamina/io/image.hpp>
#include <lamina/models/training.hpp>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace lamina::detail {
struct SampleSetAccess;
}  // namespace lamina::detail

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// Samples that are made as their batch is asked for. Of those from files, the next batch is read meanwhile.
class SampleSet final : public Dataset {
 public:
  SampleSet(const SampleSet& other);
  SampleSet(SampleSet&& other) noexcept;
  SampleSet& operator=(const SampleSet& other);
  SampleSet& operator=(SampleSet&& other) noexcept;
  ~SampleSet() override;

  std::int64_t sampleCount() const;

  /// The folders, in the order of the classes' numbers.
  const std::vector<std::string>& classNames() const;

  /// A set to train on, and one with that share of the samples to validate on, which never shuffles. That one has the
  /// last of a series, and a random choice of files, which depends only on the `seed` among the options.
  std::pair<SampleSet, SampleSet> split(double validationShare) const;

  /// Every sample in one batch, unshuffled, as for a layer's `adapt`.
  Batch all() const;

  void startEpoch(int epoch) override;
  std::int64_t batchCount() const override;
  Batch batch(std::int64_t index) override;

 private:
  friend struct detail::SampleSetAccess;
  struct State;

  explicit SampleSet(std::unique_ptr<State> state);
  State& state() const;

  std::unique_ptr<State> state_;
};

/// The form of the targets: class numbers, one-hot rows, one column of 0 or 1, or none.
enum class LabelMode : std::uint8_t { Int, Categorical, Binary, Unlabelled };

struct TextDatasetOptions {
  LabelMode labelMode = LabelMode::Int;
  std::vector<std::string>
      classNames{};  ///< The folders to take, in order. By default it is all, sorted by their bytes
  std::int64_t batchSize = 32;
  bool shuffle = true;  ///< In each epoch
  std::optional<std::int64_t> seed{};
};

struct ImageDatasetOptions {
  ImageOptions image{.height = 256, .width = 256};  ///< A size that is None is 256 too
  LabelMode labelMode = LabelMode::Int;
  std::vector<std::string> classNames{};
  std::int64_t batchSize = 32;
  bool shuffle = true;
  std::optional<std::int64_t> seed{};
};

/// From a folder with one folder for each class, whose images may lie at any depth. Hidden files and folders, and files
/// whose names are not those of images, are left out. A damaged image is an error when its batch comes.
SampleSet imageDatasetFromDirectory(const std::filesystem::path& folder, const ImageDatasetOptions& options = {});

/// The same for ".txt" files in UTF-8, each of which is one string.
SampleSet textDatasetFromDirectory(const std::filesystem::path& folder, const TextDatasetOptions& options = {});

struct TimeseriesOptions {
  std::int64_t sequenceStride = 1;  ///< From one window's start to the next
  std::int64_t samplingRate = 1;    ///< From one step of a window to the next
  std::int64_t batchSize = 128;
  bool shuffle = false;
  std::optional<std::int64_t> seed{};
};

/// Windows along the first axis of `data`. Target i belongs to the window that starts at step i, and a window without
/// one is left out.
SampleSet timeseriesDataset(const Tensor& data, const std::optional<Tensor>& targets, std::int64_t sequenceLength,
                            const TimeseriesOptions& options = {});

/// Keras' "pre" and "post".
enum class SequenceEnd : std::uint8_t { Pre, Post };

struct PadSequencesOptions {
  std::optional<std::int64_t> maxlen{};  ///< By default the longest's
  SequenceEnd padding = SequenceEnd::Pre;
  SequenceEnd truncating = SequenceEnd::Pre;
  std::int32_t value = 0;
};

/// As int32, of the shape (sequences, maxlen).
Tensor padSequences(const std::vector<std::vector<std::int32_t>>& sequences, const PadSequencesOptions& options = {});

}  // namespace lamina
LAMINA_END_PUBLIC

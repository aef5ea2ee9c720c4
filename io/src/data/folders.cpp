#include "data/folders.hpp"

#include <lamina/core/ops.hpp>

#include "core/staging.hpp"
#include "core/system.hpp"
#include "data/lines.hpp"
#include "data/sample_set.hpp"
#include "io/file_names.hpp"

#include <algorithm>

namespace lamina {

using namespace detail;
namespace fs = std::filesystem;

namespace {

/// Sorted, and without what systems and archivers leave behind.
std::vector<fs::directory_entry> visibleEntriesOf(const fs::path& folder) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    const std::string name = utf8Of(entry->path().filename());
    if (!name.starts_with('.') && name != "__MACOSX") entries.push_back(*entry);
  }
  if (error) fail<IoError>("{}: cannot read the folder: {}", printable(utf8Of(folder)), error.message());
  std::ranges::sort(entries, {}, &fs::directory_entry::path);
  return entries;
}

bool isSampleFile(const fs::path& path, SampleKind kind) {
  return kind == SampleKind::Text ? hasExtension(path, {".txt"})
                                  : hasExtension(path, {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp"});
}

void collectSamples(const fs::path& folder, SampleKind kind, std::vector<fs::path>& files) {
  for (const fs::directory_entry& entry : visibleEntriesOf(folder)) {
    std::error_code ignored;
    if (!entry.is_directory(ignored)) {
      if (isSampleFile(entry.path(), kind)) files.push_back(entry.path());
    } else if (!entry.is_symlink(ignored)) {  // which could lead in a circle
      collectSamples(entry.path(), kind, files);
    }
  }
}

std::vector<std::string> classFoldersIn(const fs::path& folder) {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : visibleEntriesOf(folder)) {
    if (std::error_code ignored; entry.is_directory(ignored)) names.push_back(utf8Of(entry.path().filename()));
  }
  if (names.empty()) fail<FormatError>("{}: it needs a folder for each class", printable(utf8Of(folder)));
  return names;
}

Tensors targetsFor(const std::vector<std::int32_t>& labels, LabelMode mode, int classes) {
  const Tensor numbers = Tensor::of({labels.size()}, labels);
  switch (mode) {
    case LabelMode::Int: return {numbers};
    case LabelMode::Categorical: return {ops::oneHot(numbers, classes)};
    case LabelMode::Binary: return {ops::expandDims(ops::cast(numbers, DType::Float32), -1)};
    case LabelMode::Unlabelled: break;
  }
  return {};
}

template <class Options>
SampleSet folderSet(const fs::path& folder, SampleKind kind, const Options& options,
                    const std::function<Tensor(const fs::path&)>& read) {
  const LabelMode mode = options.labelMode;
  std::vector<std::string> names = options.classNames;
  if (names.empty() && mode != LabelMode::Unlabelled) names = classFoldersIn(folder);
  if (mode == LabelMode::Binary && names.size() != 2) {
    fail<ValueError>("{}: binary labels need 2 classes, but it has {}", printable(utf8Of(folder)), names.size());
  }
  std::vector<std::pair<fs::path, std::int32_t>> files;
  for (std::size_t label = 0; label < std::max<std::size_t>(names.size(), 1); ++label) {
    for (fs::path& file : samplesIn(names.empty() ? folder : folder / names[label], kind))
      files.emplace_back(std::move(file), label);
  }
  const std::int64_t count = std::ssize(files);
  auto make = [files = std::move(files), mode, classes = static_cast<int>(names.size()),
               read](std::span<const std::int64_t> samples) {
    TensorAssembly inputs(std::ssize(samples));
    std::vector<std::int32_t> labels;
    for (const std::int64_t sample : samples) {
      inputs.append(ops::expandDims(read(files[sample].first), 0));
      labels.push_back(files[sample].second);
    }
    return Batch{inputs.finish(), targetsFor(labels, mode, classes)};
  };
  return sampleSetOf({count, std::move(make), true, names}, options.batchSize, options.shuffle, options.seed);
}

}  // namespace

std::vector<fs::path> detail::samplesIn(const fs::path& folder, SampleKind kind) {
  std::vector<fs::path> files;
  collectSamples(folder, kind, files);
  if (files.empty()) {
    fail<FormatError>("{}: the folder has no {}", printable(utf8Of(folder)),
                      kind == SampleKind::Text ? ".txt files" : "images");
  }
  return files;
}

SampleSet imageDatasetFromDirectory(const fs::path& folder, const ImageDatasetOptions& options) {
  ImageOptions image = options.image;
  const ImageOptions usual = ImageDatasetOptions().image;
  image.height = image.height.valueOr(usual.height.value());
  image.width = image.width.valueOr(usual.width.value());
  return folderSet(folder, SampleKind::Image, options,
                   [image](const fs::path& file) { return loadImage(file, image); });
}

SampleSet textDatasetFromDirectory(const fs::path& folder, const TextDatasetOptions& options) {
  return folderSet(folder, SampleKind::Text, options, [](const fs::path& file) {
    const Source source(file);
    return Tensor::of<std::string>({}, {reading(source, [&] { return readText(source); })});
  });
}

}  // namespace lamina

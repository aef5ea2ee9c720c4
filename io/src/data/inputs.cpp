#include <lamina/core/ops.hpp>
#include <lamina/io/inputs.hpp>
#include <lamina/io/npy.hpp>

#include "core/ids.hpp"
#include "core/spelling.hpp"
#include "data/image.hpp"
#include "data/image_input.hpp"
#include "data/lines.hpp"
#include "data/numpy.hpp"

#include <algorithm>

namespace lamina {

using namespace detail;

namespace {

/// A file, and the array in it that its name chose.
struct DataFile {
  enum class Kind : std::uint8_t { Npy, Npz, Image, Other };

  explicit DataFile(const std::filesystem::path& given) : source(given) {
    const std::string text = given.string();
    const std::size_t colon = text.rfind(".npz:");
    if (std::error_code ignored; colon != std::string::npos && !std::filesystem::exists(given, ignored)) {
      source = Source(std::filesystem::path(text.substr(0, colon + 4)));
      array = text.substr(colon + 5);
    }
    const std::string start = reading(source, [&] { return source.head(8); });
    kind = start.starts_with("\x93NUMPY") && !array ? Kind::Npy
           : start.starts_with("PK\3\4") || array   ? Kind::Npz
           : startsImage(start)                     ? Kind::Image
                                                    : Kind::Other;
  }

  Source source;
  std::optional<std::string> array;
  Kind kind;
};

/// Without a choice in the file's name: the array for one of the `inputs`, by name or as `savez` numbers them.
Tensor readNpz(const DataFile& file, const std::vector<std::string>& inputs, std::size_t input, DType wanted) {
  const Npz npz(file.source, wanted);
  const std::vector<std::string>& names = npz.names();
  const auto has = [&](const std::string& name) { return std::ranges::count(names, name) != 0; };
  if (file.array && has(*file.array)) return npz.read(*file.array);
  const std::string listed = fmt::format("{:.200}", printable(fmt::to_string(fmt::join(names, ", "))));
  if (file.array) {
    fail<FormatError>("it has no array {}, but only {}{}", quote(*file.array), listed, didYouMean(*file.array, names));
  }
  if (std::ranges::all_of(inputs, has)) return npz.read(inputs[input]);
  if (names.size() == inputs.size() && inputs.size() == 1) return npz.read(names[0]);
  const std::string numbered = fmt::format("arr_{}", input);
  if (names.size() == inputs.size() && has(numbered)) return npz.read(numbered);
  fail<FormatError>("it holds {} ({}): choose one for each input, as in {}:{}", countOf(names.size(), "array"), listed,
                    printable(file.source.path().filename().string()), printable(names[0]));
}

class InputLoader {
 public:
  InputLoader(const Model& model, const InputFileOptions& options) : model_(&model), options_(&options) {}

  /// `isShared` is for an `.npz` file that has all the inputs.
  void load(std::span<const std::filesystem::path> files, bool isShared) {
    imageOptions_.reset();
    Tensors parts;
    for (const std::filesystem::path& path : files) {
      const Tensor& part = parts.emplace_back(read(DataFile(path), isShared));
      const bool joins = part.rank() > 0 && part.shape().slice(1) == parts[0].shape().slice(1);
      if (parts.size() > 1 && (!joins || (part.dtype() == DType::String) != (parts[0].dtype() == DType::String))) {
        fail<ShapeError>("{} gives {} of the shape {}, which cannot run together with those of {}, of {}",
                         printable(path.string()), toString(part.dtype()), part.shape(), printable(files[0].string()),
                         parts[0].shape());
      }
    }
    if (input() > 0 || result_.sampleNames.size() != files.size()) result_.sampleNames.clear();
    result_.tensors.push_back(parts.size() == 1 ? parts[0] : join(std::move(parts)));
  }

  ModelInputs take() { return std::move(result_); }

 private:
  std::size_t input() const { return result_.tensors.size(); }
  const Symbol& symbol() const { return model_->inputs()[input()]; }

  Tensor join(Tensors parts) const {
    for (Tensor& part : parts) {
      if (part.dtype() != DType::String && symbol().dtype() != DType::String) part = toIds(part, symbol().dtype());
    }
    return ops::concatenate(parts);
  }

  Tensor read(const DataFile& file, bool isShared) {
    if (file.kind == DataFile::Kind::Npy) return withBatchAxis(readNpy(file.source, symbol().dtype()));
    if (file.kind == DataFile::Kind::Image) return readImage(file.source.path());
    return reading(file.source, [&] {
      if (file.kind == DataFile::Kind::Npz) {
        const std::vector<std::string> names = model_->inputNames();
        return withBatchAxis(isShared ? readNpz(file, names, input(), symbol().dtype())
                                      : readNpz(file, {names[input()]}, 0, symbol().dtype()));
      }
      if (symbol().dtype() != DType::String) {
        throw FormatError("this is not a NumPy .npy or .npz file, nor a PNG or JPEG image");
      }
      std::vector<std::string> lines = readLines(file.source);
      const Shape shape{std::ssize(lines)};
      return Tensor::of(shape, std::move(lines));
    });
  }

  Tensor readImage(const std::filesystem::path& path) {
    if (!imageOptions_) {
      const ImageInput wanted =
          withContext(printable(path.string()), [&] { return imageInputOf(*model_, input(), options_->scale); });
      note(wanted.description);
      imageOptions_ = wanted.options;
    }
    result_.sampleNames.push_back(path.string());
    Tensor image = ops::expandDims(loadImage(path, *imageOptions_), 0);
    if (symbol().dtype() != DType::Float32) image = ops::round(image);
    return symbol().shape().rank() == 3 ? ops::squeeze(image, -1) : image;
  }

  /// As in Keras, a last axis of size 1 may be missing too, so one axis too few can mean either.
  Tensor withBatchAxis(const Tensor& array) {
    const Shape sample = symbol().shape().slice(1);
    const bool mayLackLast = sample.rank() > 0 && sample.back() == 1;
    const auto isSample = [&](const Shape& shape) { return array.shape().isCompatibleWith(shape); };
    const bool isBatch = mayLackLast && isSample(symbol().shape().slice(0, -1).with(0, None));
    if (!isSample(sample) && (!mayLackLast || !isSample(sample.slice(0, -1)))) return array;
    if (isBatch && array.shape()[0] != 1) note(fmt::format("the array {} is taken as one sample", array.shape()));
    return ops::expandDims(array, 0);
  }

  void note(const std::string& text) {
    const std::string line =
        model_->inputs().size() == 1 ? text : fmt::format("for {}, {}", quote(model_->inputNames()[input()]), text);
    if (std::ranges::count(result_.notes, line) == 0) result_.notes.push_back(line);
  }

  const Model* model_;
  const InputFileOptions* options_;
  std::optional<ImageOptions> imageOptions_;  // for the input at hand
  ModelInputs result_;
};

}  // namespace

ModelInputs loadInputs(const Model& model, const std::vector<std::filesystem::path>& files,
                       const InputFileOptions& options) {
  const std::size_t inputs = model.inputs().size();
  const auto isWholeNpz = [](const DataFile& file) { return file.kind == DataFile::Kind::Npz && !file.array; };
  const bool isShared = inputs > 1 && files.size() == 1 && isWholeNpz(DataFile(files[0]));
  if (files.empty() || (inputs > 1 && !isShared && files.size() != inputs)) {
    fail<ValueError>("the model has {}, {}, but got {}", countOf(inputs, "input"), model.inputNames(),
                     countOf(files.size(), "file"));
  }
  InputLoader loader(model, options);
  for (std::size_t input = 0; input < inputs; ++input) {
    loader.load(inputs == 1 || isShared ? std::span(files) : std::span(files).subspan(input, 1), isShared);
  }
  return loader.take();
}

Tensor loadArray(const std::filesystem::path& file) {
  const DataFile data(file);
  if (data.kind != DataFile::Kind::Npz) return loadNpy(file);
  return reading(data.source, [&] { return readNpz(data, {""}, 0, DType::Float32); });
}

}  // namespace lamina

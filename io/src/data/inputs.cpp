#include "io/inputs.hpp"

#include <lamina/core/ops.hpp>
#include <lamina/io/table.hpp>

#include "core/spelling.hpp"
#include "core/system.hpp"
#include "data/folders.hpp"
#include "data/image_decoders.hpp"
#include "data/joined_rows.hpp"
#include "data/lines.hpp"
#include "data/numpy.hpp"
#include "io/file_names.hpp"
#include "io/image_input.hpp"

#include <algorithm>
#include <ranges>

namespace lamina {

using namespace detail;

namespace {

/// A file, and the array or the columns in it that its name chose.
struct DataFile {
  enum class Kind : std::uint8_t { Npy, Npz, Image, Csv, Other };

  explicit DataFile(const std::filesystem::path& given) : source(given) {
    const std::string text = utf8Of(given);
    std::error_code ignored;
    for (std::size_t colon = text.find(':'); colon != std::string::npos && !array; colon = text.find(':', colon + 1)) {
      if (!hasExtension(text.substr(0, colon), {".npz", ".csv", ".tsv"}) || std::filesystem::exists(given, ignored))
        continue;
      source = Source(std::filesystem::path(text.substr(0, colon)));
      array = text.substr(colon + 1);
    }
    const std::string start = reading(source, [&] { return source.head(imageSignatureBytes); });
    if (start.starts_with("\x93NUMPY") && !array) {
      kind = Kind::Npy;
    } else if (hasExtension(source.path(), {".csv", ".tsv"})) {
      kind = Kind::Csv;
    } else if (start.starts_with("PK\3\4") || array) {
      kind = Kind::Npz;
    } else if (startsImage(start)) {
      kind = Kind::Image;
    }
  }

  Source source;
  std::optional<std::string> array;
  Kind kind = Kind::Other;
};

/// The columns that the file's name lists, or else all, as (rows, columns).
Tensor readColumns(const DataFile& file, DType wanted) {
  const Table table = loadCsv(file.source.path());
  std::vector<std::string> columns;
  if (file.array && std::ranges::count(table.columns(), *file.array) != 0) {
    columns = {*file.array};  // which may have a comma
  } else if (file.array) {
    for (const auto name : std::views::split(*file.array, ',')) columns.emplace_back(name.begin(), name.end());
  }
  if (wanted == DType::Int32 || wanted == DType::Int64) return table.integers(columns);
  if (wanted != DType::String) return table.numbers(columns);
  if (columns.empty()) columns = table.columns();
  if (columns.size() != 1) {
    fail<FormatError>("{0}: the model takes one column of text: choose it, as in {0}:{1}",
                      printable(utf8Of(file.source.path())), printable(columns.back()));
  }
  return ops::expandDims(table.strings(columns[0]), -1);
}

/// Without a choice in the file's name: the array for one of the `inputs`, by name or as `savez` numbers them.
std::string chooseArray(const DataFile& file, const std::vector<std::string>& names,
                        const std::vector<std::string>& inputs, std::size_t input) {
  const auto has = [&](const std::string& name) { return std::ranges::count(names, name) != 0; };
  if (file.array && has(*file.array)) return *file.array;
  const std::string listed = fmt::format("{:.200}", printable(fmt::to_string(fmt::join(names, ", "))));
  if (file.array) {
    fail<FormatError>("it has no array {}, but only {}{}", quote(*file.array), listed, didYouMean(*file.array, names));
  }
  if (std::ranges::all_of(inputs, has)) return inputs[input];
  if (names.size() == inputs.size() && inputs.size() == 1) return names[0];
  const std::string numbered = fmt::format("arr_{}", input);
  if (names.size() == inputs.size() && has(numbered)) return numbered;
  fail<FormatError>("it holds {} ({}): choose one for each input, as in {}:{}", countOf(names.size(), "array"), listed,
                    printable(utf8Of(file.source.path().filename())), printable(names[0]));
}

RowsPtr openNpz(const DataFile& file, const std::vector<std::string>& inputs, std::size_t input, DType wanted) {
  const Npz npz(file.source, wanted);
  return npz.open(reading(file.source, [&] { return chooseArray(file, npz.names(), inputs, input); }));
}

/// Opens files for one of a model's inputs.
class InputReader {
 public:
  /// `isShared` is for an `.npz` file that has all the inputs.
  InputReader(Model model, std::size_t input, const InputFileOptions& options, bool isShared)
      : model_(std::move(model)), input_(input), options_(options), isShared_(isShared) {}

  const Symbol& symbol() const { return model_.inputs()[input_]; }
  const std::vector<std::string>& notes() const { return notes_; }

  /// A lone folder stands for the images in it or, for strings, for its text files, each of which is one sample.
  std::vector<std::filesystem::path> expand(std::span<const std::filesystem::path> given) {
    const SampleKind kind = symbol().dtype() == DType::String ? SampleKind::Text : SampleKind::Image;
    std::error_code ignored;
    const bool isFolder = given.size() == 1 && std::filesystem::is_directory(given[0], ignored);
    areWholeTexts_ = isFolder && kind == SampleKind::Text;
    return isFolder ? samplesIn(given[0], kind) : std::vector(given.begin(), given.end());
  }

  bool isOneSample(const DataFile& file) const { return file.kind == DataFile::Kind::Image || areWholeTexts_; }

  RowsPtr open(const DataFile& file) {
    if (file.kind == DataFile::Kind::Npy) return withBatchAxis(openNpy(file.source, symbol().dtype()));
    if (file.kind == DataFile::Kind::Image) return rowsOf(readImage(file.source.path()));
    if (file.kind == DataFile::Kind::Csv) return rowsOf(asSamples(readColumns(file, symbol().dtype())));
    if (file.kind == DataFile::Kind::Npz) {
      const std::vector<std::string> names = model_.inputNames();
      return withBatchAxis(isShared_ ? openNpz(file, names, input_, symbol().dtype())
                                     : openNpz(file, {names[input_]}, 0, symbol().dtype()));
    }
    return reading(file.source, [&] {
      if (symbol().dtype() != DType::String) {
        throw FormatError(
            "this is not a NumPy .npy or .npz file, nor a PNG or JPEG or other image, nor named as a CSV file");
      }
      std::vector<std::string> lines = areWholeTexts_ ? std::vector{readText(file.source)} : readLines(file.source);
      const Shape shape{std::ssize(lines)};
      return rowsOf(Tensor::of(shape, std::move(lines)));
    });
  }

 private:
  /// A row has a sample's elements in order.
  Tensor asSamples(const Tensor& table) const {
    const Shape sample = symbol().shape().slice(1);
    return sample.product() == table.shape()[1] ? ops::reshape(table, table.shape().slice(0, 1) + sample) : table;
  }

  Tensor readImage(const std::filesystem::path& path) {
    if (!imageOptions_) {
      const ImageInput wanted =
          withContext(printable(utf8Of(path)), [&] { return imageInputOf(model_, input_, options_.scale); });
      note(wanted.description);
      imageOptions_ = wanted.options;
    }
    Tensor image = ops::expandDims(loadImage(path, *imageOptions_), 0);
    if (symbol().dtype() != DType::Float32) image = ops::round(image);
    return symbol().shape().rank() == 3 ? ops::squeeze(image, -1) : image;
  }

  /// As in Keras, a last axis of size 1 may be missing too, so one axis too few can mean either.
  RowsPtr withBatchAxis(const RowsPtr& array) {
    const Shape& given = array->type().shape;
    const Shape sample = symbol().shape().slice(1);
    const bool mayLackLast = sample.rank() > 0 && sample.back() == 1;
    const auto isSample = [&](const Shape& shape) { return given.isCompatibleWith(shape); };
    const bool isBatch = mayLackLast && isSample(symbol().shape().slice(0, -1).with(0, None));
    if (!isSample(sample) && (!mayLackLast || !isSample(sample.slice(0, -1)))) return array;
    if (isBatch && given[0] != 1) note(fmt::format("the array {} is taken as one sample", given));
    return rowsOf(ops::expandDims(array->readAll(), 0));
  }

  void note(const std::string& text) {
    const std::string line =
        model_.inputs().size() == 1 ? text : fmt::format("for {}, {}", quote(model_.inputNames()[input_]), text);
    if (std::ranges::count(notes_, line) == 0) notes_.push_back(line);
  }

  Model model_;
  std::size_t input_;
  InputFileOptions options_;
  bool isShared_;
  bool areWholeTexts_ = false;
  std::optional<ImageOptions> imageOptions_;
  std::vector<std::string> notes_;
};

/// Adds the array for the next input.
void addInput(OpenInputs& opened, const std::shared_ptr<InputReader>& reader,
              std::span<const std::filesystem::path> given, bool mayVary) {
  const std::vector<std::filesystem::path> files = reader->expand(given);
  std::vector<JoinedRows::Part> parts;
  std::vector<std::string> names;
  std::optional<TensorType> imageType;  // the first stands for all, so that no other is decoded twice
  RowsPtr latest;
  for (const std::filesystem::path& path : files) {
    const DataFile file(path);
    const bool isImage = file.kind == DataFile::Kind::Image;
    if (!isImage || !imageType) latest = reader->open(file);
    if (isImage && !imageType) {
      imageType = mayVary ? TensorType{reader->symbol().shape().with(0, 1)} : latest->type();
    }
    if (reader->isOneSample(file)) names.push_back(utf8Of(path));
    parts.push_back({utf8Of(path), isImage ? imageType.value() : latest->type(),
                     [reader, path] { return reader->open(DataFile(path)); }});
  }
  opened.sampleNames = opened.arrays.empty() && names.size() == files.size() ? names : std::vector<std::string>();
  opened.arrays.push_back(files.size() == 1 ? latest
                                            : std::make_shared<JoinedRows>(std::move(parts), reader->symbol().dtype()));
  opened.notes.insert(opened.notes.end(), reader->notes().begin(), reader->notes().end());
}

}  // namespace

OpenInputs detail::openInputs(const Model& model, const std::vector<std::filesystem::path>& files,
                              const InputFileOptions& options, bool mayVary) {
  const std::size_t inputs = model.inputs().size();
  const auto isWholeNpz = [](const DataFile& file) { return file.kind == DataFile::Kind::Npz && !file.array; };
  const bool isShared = inputs > 1 && files.size() == 1 && isWholeNpz(DataFile(files[0]));
  if (files.empty() || (inputs > 1 && !isShared && files.size() != inputs)) {
    fail<ValueError>("the model has {}, {}, but got {}", countOf(inputs, "input"), model.inputNames(),
                     countOf(files.size(), "file"));
  }
  OpenInputs opened;
  for (std::size_t input = 0; input < inputs; ++input) {
    addInput(opened, std::make_shared<InputReader>(model, input, options, isShared),
             inputs == 1 || isShared ? std::span(files) : std::span(files).subspan(input, 1), mayVary);
  }
  return opened;
}

RowsPtr detail::openArray(const std::filesystem::path& file) {
  const DataFile data(file);
  if (data.kind == DataFile::Kind::Csv) return rowsOf(readColumns(data, DType::Float32));
  return data.kind == DataFile::Kind::Npz ? openNpz(data, {""}, 0, DType::Float32)
                                          : openNpy(data.source, DType::Float32);
}

ModelInputs loadInputs(const Model& model, const std::vector<std::filesystem::path>& files,
                       const InputFileOptions& options) {
  OpenInputs opened = openInputs(model, files, options);
  return {readAll(opened.arrays), std::move(opened.notes), std::move(opened.sampleNames)};
}

Tensor loadArray(const std::filesystem::path& file) { return openArray(file)->readAll(); }

}  // namespace lamina

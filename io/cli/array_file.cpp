#include "array_file.hpp"

#include "commands.hpp"
#include "core/fail.hpp"
#include "core/tensor_access.hpp"
#include "io/csv.hpp"
#include "io/file_names.hpp"
#include "io/npy_writer.hpp"
#include "io/output_files.hpp"

namespace lamina::cli {
namespace {

class NpyFile final : public ArrayFile {
 public:
  NpyFile(const std::string& path, const TensorType& type) : writer_(path, type) {}

  void append(const Tensor& rows) override { writer_.append(rows); }
  detail::PendingFile finish() override { return std::move(writer_).finish(); }

 private:
  detail::NpyWriter writer_;
};

/// A row for each sample, with its name if it has one, and then its elements.
class CsvFile final : public ArrayFile {
 public:
  CsvFile(const std::string& path, const ArrayDescription& array)
      : file_(path),
        width_(array.type.shape.rank() == 0 ? 1 : array.type.shape.slice(1).elementCount()),
        names_(array.sampleNames) {
    std::vector<std::string> columns(names_.empty() ? 0 : 1, "sample");
    for (std::int64_t column = 0; column < width_; ++column) {
      columns.push_back(detail::csvField(width_ == 1 ? array.name : fmt::format("{}_{}", array.name, column)));
    }
    file_.write(fmt::format("{}\n", fmt::join(columns, ",")));
  }

  void append(const Tensor& rows) override {
    if (rows.dtype() != DType::String) {
      return detail::visitNumeric(rows.dtype(), [&]<class T>(T) { write(rows.values<T>()); });
    }
    std::vector<std::string> cells;
    for (const std::string& text : rows.values<std::string>())
      cells.push_back(text.empty() ? "\"\"" : detail::csvField(text));
    write<std::string>(cells);
  }

  detail::PendingFile finish() override {
    file_.close();
    return std::move(file_);
  }

 private:
  template <class T>
  void write(std::span<const T> cells) {
    for (; !cells.empty(); cells = cells.subspan(width_)) {
      const std::string name = names_.empty() ? "" : detail::csvField(names_[written_++]) + ',';
      file_.write(fmt::format("{}{}\n", name, fmt::join(cells.first(width_), ",")));
    }
  }

  detail::PendingFile file_;
  std::int64_t width_;
  std::span<const std::string> names_;
  std::size_t written_ = 0;
};

class ImageFile final : public ArrayFile {
 public:
  ImageFile(std::string path, const Shape& shape) : path_(std::move(path)) {
    if (shape.rank() < 3 || shape[0] != 1) {
      detail::fail<ValueError>("{} can hold one image, but the output has the shape {}", detail::quote(path_), shape);
    }
  }

  void append(const Tensor& rows) override { image_ = ops::cast(ops::squeeze(rows, 0), DType::Float32); }

  detail::PendingFile finish() override {
    const float least = ops::min(image_).values()[0];
    const bool isSmall = ops::max(ops::abs(image_)).values()[0] < 2;  // a model may overshoot its scale a little
    const bool isCentred = isSmall && least < -0.25F;
    note(fmt::format("{} takes the values as pixels from {}, which is a guess", detail::quote(path_),
                     isCentred ? "-1 to 1"
                     : isSmall ? "0 to 1"
                               : "0 to 255"));
    const auto countsChannels = [](Dim size) { return size == 1 || size == 3 || size == 4; };
    return detail::prepareImageFile(
        image_, path_,
        {isCentred ? PixelScale::MinusOneToOne
         : isSmall ? PixelScale::ZeroToOne
                   : PixelScale::ZeroTo255,
         !countsChannels(image_.shape().back()) && countsChannels(image_.shape()[0]) ? DataFormat::ChannelsFirst
                                                                                     : DataFormat::ChannelsLast});
  }

 private:
  std::string path_;
  Tensor image_;
};

}  // namespace

std::unique_ptr<ArrayFile> createArrayFile(const std::string& path, const ArrayDescription& array) {
  if (detail::hasExtension(path, {".csv"})) return std::make_unique<CsvFile>(path, array);
  if (detail::hasExtension(path, {".png", ".jpg", ".jpeg"})) return std::make_unique<ImageFile>(path, array.type.shape);
  return std::make_unique<NpyFile>(path, array.type);
}

}  // namespace lamina::cli

#include "io/npy_writer.hpp"

#include <lamina/io/npy.hpp>

#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/tensor_access.hpp"
#include "data/npy_format.hpp"

#include <utf8.h>

#include <algorithm>

namespace lamina {

using namespace detail;

namespace {

std::string headerOf(std::string_view type, const Shape& shape) {
  constexpr std::size_t alignment = 64;
  constexpr std::size_t preamble = npy::magic.size() + 4;
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}", npy::nativeOrder, type, shape);
  header.append(alignment - 1 - (preamble + header.size()) % alignment, ' ') += '\n';
  return std::string(npy::magic) +
         std::string{1, 0, static_cast<char>(header.size() & 0xFFU), static_cast<char>(header.size() >> 8U)} + header;
}

void writeStrings(const Tensor& tensor, PendingFile& file) {
  std::vector<std::u32string> strings;
  std::size_t width = 1;
  for (const std::string& text : tensor.values<std::string>()) {
    if (!utf8::is_valid(text)) fail<ValueError>("the string {} is not in UTF-8", quote(text));
    width = std::max(width, strings.emplace_back(utf8::utf8to32(text)).size());
  }
  file.write(headerOf(fmt::format("U{}", width), tensor.shape()));
  for (std::u32string& units : strings) {
    units.resize(width);
    file.write({reinterpret_cast<const char*>(units.data()), width * sizeof(char32_t)});
  }
}

}  // namespace

NpyWriter::NpyWriter(const std::filesystem::path& path, const TensorType& type)
    : file_(path), missingElements_(type.shape.elementCount()) {
  if (type.dtype == DType::String) return;
  const char kind = type.dtype == DType::Float32 ? 'f' : type.dtype == DType::Bool ? 'b' : 'i';
  file_.write(headerOf(fmt::format("{}{}", kind, elementSize(type.dtype)), type.shape));
}

void NpyWriter::append(const Tensor& rows) {
  missingElements_ -= rows.shape().elementCount();
  if (rows.dtype() == DType::String) return writeStrings(rows, file_);
  file_.write({static_cast<const char*>(TensorAccess::data(rows)), static_cast<std::size_t>(byteCount(rows.type()))});
}

PendingFile NpyWriter::finish() && {
  if (missingElements_ != 0) throw ShapeError("the rows that were written do not fill the array's shape");
  file_.close();
  return std::move(file_);
}

void saveNpy(const Tensor& tensor, const std::filesystem::path& path) {
  NpyWriter writer(path, tensor.type());
  writer.append(tensor);
  std::move(writer).finish().commit();
}

}  // namespace lamina

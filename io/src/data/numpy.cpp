#include <lamina/core/ops/layout.hpp>
#include <lamina/core/settings.hpp>
#include <lamina/io/npy.hpp>

#include "core/memory.hpp"
#include "core/tensor_access.hpp"
#include "data/numpy.hpp"
#include "files/float16.hpp"
#include "io/json.hpp"
#include "io/output_files.hpp"

#include <utf8.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

namespace lamina {

using namespace detail;

namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr char nativeOrder = std::endian::native == std::endian::little ? '<' : '>';
constexpr char swappedOrder = nativeOrder == '<' ? '>' : '<';

struct Array {
  std::string descriptor;  ///< Such as "<f4": any byte order, the kind and the size
  bool fortranOrder;
  Shape shape;
  std::string_view data;
};

/// The header is a Python dictionary, which differs from JSON in a few spellings.
Config parseHeader(std::string_view python) {
  std::string json;
  bool quoted = false;
  for (const char letter : python) {
    quoted = quoted != (letter == '\'');
    if (quoted || letter == '\'') {
      json += letter == '\'' ? '"' : letter;
    } else if (letter == ')' || letter == '}') {
      if (json.ends_with(',')) json.pop_back();
      json += letter == ')' ? ']' : letter;
    } else if (letter != ' ' && letter != '\n' && letter != 'L') {  // Python 2 wrote sizes as 3L
      json += letter == '(' ? '[' : letter == 'T' ? 't' : letter == 'F' ? 'f' : letter;
    }
  }
  return withContext("its header", [&] { return parseJson(json).config(); });
}

Array parseArray(std::string_view bytes) {
  if (bytes.starts_with("PK")) throw FormatError("this is a zip archive, such as an .npz file, not an .npy file");
  if (!bytes.starts_with(magic) || bytes.size() < magic.size() + 6) throw FormatError("this is not a NumPy .npy file");
  const int version = static_cast<unsigned char>(bytes[magic.size()]);
  if (version < 1 || version > 3) fail<FormatError>("it has version {} of the .npy format, not 1, 2 or 3", version);
  const std::size_t lengthBytes = version == 1 ? 2 : 4;
  bytes.remove_prefix(magic.size() + 2);
  std::size_t length = 0;
  for (std::size_t index = lengthBytes; index-- > 0;) length = length << 8U | static_cast<unsigned char>(bytes[index]);
  bytes.remove_prefix(lengthBytes);
  if (length > bytes.size()) throw FormatError("the file is cut short inside its header");
  const Config header = parseHeader(bytes.substr(0, length));
  if (!header.at("descr").isText()) throw FormatError("it holds records, not plain numbers");
  return {header.get<std::string>("descr"), header.get<bool>("fortran_order"), header.get<Shape>("shape"),
          bytes.substr(length)};
}

void checkLength(const Array& array, std::int64_t itemBytes) {
  const Dim expected = Dim(byteCount({array.shape, DType::Bool})) * itemBytes;
  if (expected != array.data.size()) {
    fail<FormatError>("its shape {} needs {} bytes of data, but it has {}", array.shape, expected, array.data.size());
  }
}

template <class Stored>
Stored itemAt(const Array& array, std::size_t index) {
  std::array<char, sizeof(Stored)> bytes{};
  std::memcpy(bytes.data(), array.data.data() + index * bytes.size(), bytes.size());
  if (array.descriptor[0] == swappedOrder) std::ranges::reverse(bytes);
  return std::bit_cast<Stored>(bytes);
}

template <class Stored, class Result>
Tensor decode(const Array& array, Result (*convert)(Stored) = [](Stored item) { return static_cast<Result>(item); }) {
  checkLength(array, sizeof(Stored));
  std::vector<Result> values(array.shape.elementCount());
  for (std::size_t index = 0; index < values.size(); ++index) values[index] = convert(itemAt<Stored>(array, index));
  return Tensor::of(array.shape, std::move(values));
}

/// Each string takes the same number of bytes, or of UTF-32 code points, and is filled up with zeros.
template <class Unit>
Tensor decodeStrings(const Array& array, std::string_view digits) {
  std::int64_t width = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), width).ptr != digits.data() + digits.size() ||
      width < 1) {
    fail<FormatError>("its element type {} is not supported", quote(array.descriptor));
  }
  checkLength(array, (Dim(width) * sizeof(Unit)).value());
  std::vector<std::string> strings;
  for (std::int64_t first = 0; first < array.shape.elementCount() * width; first += width) {
    std::basic_string<Unit> units;
    for (std::int64_t index = first; index < first + width; ++index) units += itemAt<Unit>(array, index);
    units.erase(units.find_last_not_of(Unit{}) + 1);
    if constexpr (std::same_as<Unit, char>) {
      strings.push_back(std::move(units));
    } else {
      try {
        strings.push_back(utf8::utf32to8(units));
      } catch (const utf8::exception&) {
        fail<FormatError>("its string {} is not Unicode", strings.size());
      }
    }
  }
  return Tensor::of(array.shape, std::move(strings));
}

/// As `toIds` does it.
std::int64_t truncated(double value) {
  if (!(value >= 0 || value <= -1)) fail<FormatError>("expected whole numbers, but got {}", value);
  return static_cast<std::int64_t>(std::clamp(value, -0x1p63, std::nextafter(0x1p63, 0)));
}

Tensor decodeAny(const Array& array, DType wanted) {
  const std::string_view type =
      std::string_view(array.descriptor).substr(array.descriptor.find_first_of("<>=|") == 0 ? 1 : 0);
  if (type == "f4") return decode<float, float>(array);
  if (type == "f8" && (wanted == DType::Int32 || wanted == DType::Int64))
    return decode<double, std::int64_t>(array, truncated);
  if (type == "f8") return decode<double, float>(array);
  if (type == "f2") return decode<std::uint16_t, float>(array, halfToFloat);
  if (type == "b1") return decode<std::uint8_t, bool>(array);
  if (type == "i1") return decode<std::int8_t, std::int32_t>(array);
  if (type == "u1") return decode<std::uint8_t, std::int32_t>(array);
  if (type == "i2") return decode<std::int16_t, std::int32_t>(array);
  if (type == "u2") return decode<std::uint16_t, std::int32_t>(array);
  if (type == "i4") return decode<std::int32_t, std::int32_t>(array);
  if (type == "u4") return decode<std::uint32_t, std::int64_t>(array);
  if (type == "i8") return decode<std::int64_t, std::int64_t>(array);
  if (type == "u8") {
    return decode<std::uint64_t, std::int64_t>(array, [](std::uint64_t item) {
      if (!std::in_range<std::int64_t>(item)) fail<FormatError>("the value {} is too large for int64", item);
      return static_cast<std::int64_t>(item);
    });
  }
  if (type.starts_with('S')) return decodeStrings<char>(array, type.substr(1));
  if (type.starts_with('U')) return decodeStrings<char32_t>(array, type.substr(1));
  if (type.starts_with('O')) throw FormatError("it holds pickled Python objects, which cannot be read safely");
  fail<FormatError>("its element type {} is not supported", quote(array.descriptor));
}

Tensor toTensor(Array array, DType wanted) {
  if (!array.fortranOrder) return decodeAny(array, wanted);
  // Column-major elements are the row-major ones of the transpose.
  std::vector<int> axes;
  Shape reversed;
  for (int axis = array.shape.rank() - 1; axis >= 0; --axis) {
    axes.push_back(axis);
    reversed.append(array.shape[axis]);
  }
  array.shape = reversed;
  return ops::transpose(decodeAny(array, wanted), axes);
}

std::string headerOf(std::string_view type, const Shape& shape) {
  constexpr std::size_t alignment = 64;
  constexpr std::size_t preamble = magic.size() + 4;
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}", nativeOrder, type, shape);
  header.append(alignment - 1 - (preamble + header.size()) % alignment, ' ') += '\n';
  return std::string(magic) +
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

void writeNumbers(const Tensor& tensor, PendingFile& file) {
  const char kind = tensor.dtype() == DType::Float32 ? 'f' : tensor.dtype() == DType::Bool ? 'b' : 'i';
  file.write(headerOf(fmt::format("{}{}", kind, elementSize(tensor.dtype())), tensor.shape()));
  file.write(
      {static_cast<const char*>(TensorAccess::data(tensor)), static_cast<std::size_t>(byteCount(tensor.type()))});
}

}  // namespace

Tensor detail::readNpy(const Source& source, DType wanted) {
  return reading(source, [&] { return toTensor(parseArray(source.readAll(memoryBudget())), wanted); });
}

Tensor loadNpy(const std::filesystem::path& path) { return readNpy(Source(path), DType::Float32); }

Npz::Npz(const Source& source, DType wanted) : archive_(source), wanted_(wanted) {
  constexpr std::string_view ending = ".npy";
  for (const std::string& name : archive_.names()) {
    if (name.ends_with(ending)) names_.push_back(name.substr(0, name.size() - ending.size()));
  }
  if (names_.empty()) throw FormatError("this is not a NumPy .npz file: it holds no arrays");
}

Tensor Npz::read(const std::string& name) const {
  const Source member = archive_.open(name + ".npy", memoryBudget());
  return withContext("its array " + quote(name), [&] { return toTensor(parseArray(member.bytes()), wanted_); });
}

std::map<std::string, Tensor> loadNpz(const std::filesystem::path& path) {
  const Source source(path);
  return reading(source, [&] {
    if (!source.head(2).starts_with("PK")) throw FormatError("this is not a NumPy .npz file");
    const Npz file(source, DType::Float32);
    std::map<std::string, Tensor> arrays;
    for (const std::string& name : file.names()) arrays.emplace(name, file.read(name));
    return arrays;
  });
}

PendingFile detail::prepareNpyFile(const Tensor& tensor, const std::filesystem::path& path) {
  PendingFile file(path);
  (tensor.dtype() == DType::String ? writeStrings : writeNumbers)(tensor, file);
  file.close();
  return file;
}

void saveNpy(const Tensor& tensor, const std::filesystem::path& path) { prepareNpyFile(tensor, path).commit(); }

}  // namespace lamina

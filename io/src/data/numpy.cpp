#include <lamina/core/ops/layout.hpp>
#include <lamina/io/npy.hpp>

#include "core/ids.hpp"
#include "core/memory.hpp"
#include "core/tensor_access.hpp"
#include "data/npy_format.hpp"
#include "data/numpy.hpp"
#include "files/float16.hpp"
#include "io/json.hpp"

#include <utf8.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>

namespace lamina {

using namespace detail;

namespace {

using npy::magic;

/// Some elements of an array, as they are stored.
struct Array {
  std::string descriptor;  ///< Such as "<f4": any byte order, the kind and the size
  Shape shape;
  std::string_view data;
};

/// An `.npy` file, on its own or in a zip.
struct ArrayBytes {
  std::int64_t size;
  bool readsInAnyOrder;
  std::function<void(std::int64_t offset, std::span<char> bytes)> read;
  /// Runs some work, and names the file in its errors.
  std::function<void(const std::function<void()>&)> inContext;
};

struct ArrayHeader {
  std::string descriptor;
  bool fortranOrder;
  Shape shape;
  std::int64_t size;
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

ArrayHeader readHeader(const ArrayBytes& file) {
  std::int64_t position = 0;
  const auto next = [&](std::int64_t count) {
    std::string bytes(std::min(count, file.size - position), '\0');
    file.read(std::exchange(position, position + std::ssize(bytes)), bytes);
    return bytes;
  };
  const std::string start = next(magic.size() + 2);
  if (start.starts_with("PK")) throw FormatError("this is a zip archive, such as an .npz file, not an .npy file");
  if (!start.starts_with(magic) || file.size < position + 4) throw FormatError("this is not a NumPy .npy file");
  const int version = static_cast<unsigned char>(start[magic.size()]);
  if (version < 1 || version > 3) fail<FormatError>("it has version {} of the .npy format, not 1, 2 or 3", version);
  const std::string digits = next(version == 1 ? 2 : 4);
  std::int64_t length = 0;
  for (std::size_t index = digits.size(); index-- > 0;)
    length = length * 256 + static_cast<unsigned char>(digits[index]);
  if (length > file.size - position) throw FormatError("the file is cut short inside its header");
  checkMemoryBudget(length, "its header");
  const Config header = parseHeader(next(length));
  if (!header.at("descr").isText()) throw FormatError("it holds records, not plain numbers");
  return {header.get<std::string>("descr"), header.get<bool>("fortran_order"), header.get<Shape>("shape"), position};
}

std::string_view withoutOrder(std::string_view descriptor) {
  return descriptor.substr(descriptor.find_first_of("<>=|") == 0 ? 1 : 0);
}

/// Each string takes the same number of bytes, or of UTF-32 code points, and is filled up with zeros.
std::int64_t itemBytesOf(std::string_view descriptor) {
  const std::string_view type = withoutOrder(descriptor);
  const char* const end = type.data() + type.size();
  std::int64_t units = 0;
  if (type.empty() || std::from_chars(type.data() + 1, end, units).ptr != end || units < 1) {
    fail<FormatError>("its element type {} is not supported", quote(descriptor));
  }
  return (Dim(units) * (type[0] == 'U' ? sizeof(char32_t) : 1)).value();
}

template <class Stored>
Stored itemAt(const Array& array, std::size_t index) {
  std::array<char, sizeof(Stored)> bytes{};
  std::memcpy(bytes.data(), array.data.data() + index * bytes.size(), bytes.size());
  if (array.descriptor[0] == npy::swappedOrder) std::ranges::reverse(bytes);
  return std::bit_cast<Stored>(bytes);
}

template <class Stored, class Result>
Tensor decode(const Array& array, Result (*convert)(Stored) = [](Stored item) { return static_cast<Result>(item); }) {
  std::vector<Result> values(array.shape.elementCount());
  for (std::size_t index = 0; index < values.size(); ++index) values[index] = convert(itemAt<Stored>(array, index));
  return Tensor::of(array.shape, std::move(values));
}

template <class Unit>
Tensor decodeStrings(const Array& array) {
  const std::int64_t width = itemBytesOf(array.descriptor) / std::int64_t{sizeof(Unit)};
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
        throw FormatError("one of its strings is not Unicode");
      }
    }
  }
  return Tensor::of(array.shape, std::move(strings));
}

/// As `toIds` does it.
std::int64_t truncated(double value) {
  if (!mayBeId(value)) fail<FormatError>("expected whole numbers, but got {}", value);
  return static_cast<std::int64_t>(std::clamp(value, -0x1p63, std::nextafter(0x1p63, 0)));
}

Tensor decodeAny(const Array& array, DType wanted) {
  const std::string_view type = withoutOrder(array.descriptor);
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
  if (type.starts_with('S')) return decodeStrings<char>(array);
  if (type.starts_with('U')) return decodeStrings<char32_t>(array);
  if (type.starts_with('O')) throw FormatError("it holds pickled Python objects, which cannot be read safely");
  fail<FormatError>("its element type {} is not supported", quote(array.descriptor));
}

class ArrayRows final : public Rows {
 public:
  ArrayRows(ArrayBytes file, ArrayHeader header, DType wanted)
      : Rows({header.shape, decodeAny({header.descriptor, {0}, {}}, wanted).dtype()}),
        file_(std::move(file)),
        header_(std::move(header)),
        wanted_(wanted) {
    const Dim expected = Dim(byteCount({header_.shape, DType::Bool})) * itemBytesOf(header_.descriptor);
    if (expected != dataBytes()) {
      fail<FormatError>("its shape {} needs {} bytes of data, but it has {}", header_.shape, expected, dataBytes());
    }
  }

  Tensor read(std::int64_t first, std::int64_t count) override {
    return gather(count, [&](std::span<char> bytes) { file_.read(offsetOf(first), bytes); });
  }

  Tensor pick(std::span<const std::int64_t> rows) override {
    return gather(std::ssize(rows), [&](std::span<char> bytes) {
      for (const std::int64_t row : rows) {
        file_.read(offsetOf(row), bytes.first(rowBytes()));
        bytes = bytes.subspan(rowBytes());
      }
    });
  }

  Tensor readAll() override {
    file_.inContext([&] { checkMemoryBudget(std::max(dataBytes(), byteCount(type())), "reading it"); });
    return Rows::readAll();
  }

  bool readsInAnyOrder() const override { return file_.readsInAnyOrder; }

 private:
  std::int64_t dataBytes() const { return file_.size - header_.size; }
  std::int64_t rowBytes() const { return dataBytes() / std::max<std::int64_t>(count(), 1); }
  std::int64_t offsetOf(std::int64_t row) const { return header_.size + row * rowBytes(); }

  Tensor gather(std::int64_t rows, const std::function<void(std::span<char>)>& fill) const {
    Tensor decoded;
    file_.inContext([&] {
      checkMemoryBudget(rows * rowBytes(), "reading it");
      std::string bytes(rows * rowBytes(), '\0');
      fill(bytes);
      decoded = decodeAny({header_.descriptor, header_.shape.with(0, rows), bytes}, wanted_);
    });
    return decoded;
  }

  ArrayBytes file_;
  ArrayHeader header_;
  DType wanted_;
};

RowsPtr openArrayBytes(const ArrayBytes& file, DType wanted) {
  ArrayHeader header{};
  RowsPtr stored;
  file.inContext([&] {
    header = readHeader(file);
    ArrayHeader rowMajor = header;
    // Column-major elements are the row-major ones of the transpose.
    for (int axis = 0; header.fortranOrder && axis < header.shape.rank(); ++axis) {
      rowMajor.shape[axis] = header.shape[header.shape.rank() - 1 - axis];
    }
    if (header.shape.rank() == 0) rowMajor.shape = {1};
    stored = std::make_shared<ArrayRows>(file, rowMajor, wanted);
  });
  if (header.shape.rank() == 0) return rowsOf(TensorAccess::reshaped(stored->readAll(), {}));
  if (!header.fortranOrder) return stored;
  std::vector<int> backwards(header.shape.rank());
  std::iota(backwards.rbegin(), backwards.rend(), 0);
  return rowsOf(ops::transpose(stored->readAll(), backwards));
}

}  // namespace

RowsPtr detail::openNpy(const Source& source, DType wanted) {
  const auto inContext = [source](const std::function<void()>& work) {
    reading(source, [&] {
      work();
      source.checkUnchanged();
    });
  };
  const std::int64_t size = reading(source, [&] { return source.size(); });
  return openArrayBytes({size, true, std::bind_front(&Source::read, source), inContext}, wanted);
}

Tensor loadNpy(const std::filesystem::path& path) { return openNpy(Source(path), DType::Float32)->readAll(); }

Npz::Npz(const Source& source, DType wanted)
    : source_(source), archive_(reading(source, [&] { return Archive(source); })), wanted_(wanted) {
  constexpr std::string_view ending = ".npy";
  for (const std::string& name : archive_.names()) {
    if (name.ends_with(ending)) names_.push_back(name.substr(0, name.size() - ending.size()));
  }
  reading(source, [&] {
    if (names_.empty()) throw FormatError("this is not a NumPy .npz file: it holds no arrays");
  });
}

RowsPtr Npz::open(const std::string& name) const {
  const auto inContext = [source = source_, name](const std::function<void()>& work) {
    reading(source, [&] {
      withContext("its array " + quote(name), work);
      source.checkUnchanged();
    });
  };
  std::shared_ptr<ZipMember> member;
  inContext([&] { member = std::make_shared<ZipMember>(archive_.stream(name + ".npy")); });
  return openArrayBytes({member->size(), !member->isCompressed(), std::bind_front(&ZipMember::read, member), inContext},
                        wanted_);
}

std::map<std::string, Tensor> loadNpz(const std::filesystem::path& path) {
  const Source source(path);
  reading(source, [&] {
    if (!source.head(2).starts_with("PK")) throw FormatError("this is not a NumPy .npz file");
  });
  const Npz file(source, DType::Float32);
  std::map<std::string, Tensor> arrays;
  for (const std::string& name : file.names()) arrays.emplace(name, file.open(name)->readAll());
  return arrays;
}

}  // namespace lamina

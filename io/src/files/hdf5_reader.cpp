#include "files/hdf5_reader.hpp"

#include <lamina/core/ops/elementwise.hpp>

#include "core/compact.hpp"
#include "core/memory.hpp"
#include "core/tensor_access.hpp"
#include "files/float16.hpp"
#include "files/hdf5_driver.hpp"
#include "files/hdf5_handle.hpp"
#include "files/screening/screen.hpp"
#include "io/json.hpp"

#include <hdf5.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <ranges>
#include <set>

namespace lamina::detail {

using hdf5::check;
using hdf5::Handle;

namespace {

struct Link {
  std::string name;
  std::optional<haddr_t> address;  ///< Nothing unless it is a hard link
};

std::vector<Link> linksOf(hid_t group) {
  const auto visit = [](hid_t, const char* name, const H5L_info_t* link, void* found) -> herr_t {
    try {
      static_cast<std::vector<Link>*>(found)->push_back(
          {name, link->type == H5L_TYPE_HARD ? std::optional(link->u.address) : std::nullopt});
      return 0;
    } catch (const std::bad_alloc&) {  // which must not pass through the library
      return -1;
    }
  };
  std::vector<Link> links;
  check(H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, visit, &links));
  return links;
}

std::vector<std::string> readVariableTexts(hid_t attribute, hid_t type, hid_t space, std::size_t count) {
  std::vector<char*> pointers(count);
  check(H5Aread(attribute, type, static_cast<void*>(pointers.data())));
  std::vector<std::string> texts;
  texts.reserve(count);
  for (const char* text : pointers) texts.emplace_back(text != nullptr ? text : "");
  H5Dvlen_reclaim(type, space, H5P_DEFAULT, static_cast<void*>(pointers.data()));
  return texts;
}

std::vector<std::string> readFixedTexts(hid_t attribute, hid_t type, std::size_t count) {
  const std::size_t width = H5Tget_size(type);
  std::string bytes(count * width, '\0');
  check(H5Aread(attribute, type, bytes.data()));
  std::vector<std::string> texts;
  for (std::size_t index = 0; index < count; ++index) {
    const std::string_view padded = std::string_view(bytes).substr(index * width, width);
    texts.emplace_back(padded.substr(0, padded.find('\0')));
  }
  return texts;
}

Shape shapeOfDataset(hid_t stored) {
  const Handle space(H5Dget_space(stored));
  if (H5Sget_simple_extent_type(space) == H5S_NULL) return {0};
  std::array<hsize_t, H5S_MAX_RANK> sizes{};
  const int rank = check(H5Sget_simple_extent_dims(space, sizes.data(), nullptr));
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) shape.append(sizes[axis]);
  return shape;
}

/// The elements where they lie in the file's own memory, if they are worth keeping there and need no converting.
std::shared_ptr<const void> findInPlace(const Source& source, hid_t dataset, hid_t storedType, const TensorType& type) {
  constexpr std::int64_t fewestBytes = 1 << 16;  // so that a bias does not hold on to the whole file
  if (byteCount(type) < fewestBytes || check(H5Tequal(storedType, hdf5::nativeType(type.dtype))) == 0) return nullptr;
  const haddr_t offset = H5Dget_offset(dataset);
  return offset != HADDR_UNDEF && offset % elementSize(type.dtype) == 0 ? source.share(offset) : nullptr;
}

/// The library's own conversion of halves goes bit by bit.
bool isNativeHalf(hid_t type) {
  std::array<std::size_t, 5> fields{};
  return H5Tget_class(type) == H5T_FLOAT && H5Tget_size(type) == 2 &&
         H5Tget_order(type) == H5Tget_order(H5T_NATIVE_FLOAT) &&
         H5Tget_fields(type, fields.data(), &fields[1], &fields[2], &fields[3], &fields[4]) >= 0 &&
         fields == std::array<std::size_t, 5>{15, 10, 5, 0, 10};
}

std::shared_ptr<const void> readHalves(hid_t dataset, hid_t type, const Shape& shape) {
  const std::shared_ptr<void> halves = allocate(shape.elementCount() * 2, "a weight");
  std::memset(halves.get(), 0, shape.elementCount() * 2);
  check(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, halves.get()));
  return halves;
}

Tensor readFloat16(hid_t dataset, hid_t type, const Shape& shape) {
  const std::shared_ptr<const void> halves = readHalves(dataset, type, shape);
  std::shared_ptr<void> values = allocate(byteCount({shape}), "a weight");
  std::ranges::transform(std::span(static_cast<const std::uint16_t*>(halves.get()), shape.elementCount()),
                         static_cast<float*>(values.get()), [](std::uint16_t half) { return halfToFloat(half); });
  return TensorAccess::adopt({shape}, std::move(values));
}

/// Matrices stay as they are, since products and embeddings can read them so.
Tensor readBFloat16(hid_t dataset, hid_t type, const Shape& shape) {
  const Tensor halves = adoptHalves(shape, readHalves(dataset, type, shape));
  return shape.rank() >= 2 ? halves : expanded(halves);
}

}  // namespace

/// Objects are opened by address, so that the library cannot be led to any but those that were screened.
struct Hdf5Reader::File {
  using Addresses = std::map<std::string, haddr_t>;

  explicit File(const Source& bytes)
      : source(bytes.from(bytes.startOfHdf5().value_or(0))), screen(source), handle(hdf5::openSource(source)) {}

  Handle open(haddr_t address) const { return Handle(H5Oopen_by_addr(handle, address)); }

  /// Listed on first use, as a summary reads only the root.
  const Addresses& objects() {
    if (!listed) listed = list();
    return *listed;
  }

  Addresses list() {
    constexpr std::size_t longestPath = 1U << 14U;
    Addresses found;
    std::set<haddr_t> seen{screen.root()};
    for (std::vector<std::pair<std::string, haddr_t>> groups{{"", screen.root()}}; !groups.empty();) {
      const auto [prefix, group] = std::move(groups.back());
      groups.pop_back();
      for (const auto& [name, address] : linksOf(open(group))) {
        const std::string path = prefix + name;
        // A soft link can lead to an external one, so only hard links will do.
        if (!address) fail<FormatError>("{} is a soft or external link, which lamina does not follow", quote(path));
        if (path.size() > longestPath) fail<FormatError>("a path in it is over the limit of {} bytes", longestPath);
        hdf5::require(found.emplace(path, *address).second, "name");
        if (screen.isGroup(*address) && seen.insert(*address).second) groups.emplace_back(path + "/", *address);
      }
    }
    return found;
  }

  Handle openDataset(const std::string& path) {
    const auto found = objects().find(path);
    if (found == objects().end()) fail<FormatError>("the array {} is missing", quote(path));
    withContext([&] { return quote(path); }, [&] { screen.admitDataset(found->second); });
    return open(found->second);
  }

  hdf5::Lock lock;
  Source source;
  hdf5::Screen screen;
  Handle handle;
  std::optional<Addresses> listed;
};

Hdf5Reader::Hdf5Reader(const Source& source) : file_(std::make_shared<File>(source)) {}

std::vector<std::string> Hdf5Reader::paths() const {
  const auto names = std::views::keys(file_->objects());
  return {names.begin(), names.end()};
}

bool Hdf5Reader::contains(const std::string& path) const { return path == "." || file_->objects().contains(path); }

std::optional<std::vector<std::string>> Hdf5Reader::texts(const std::string& group,
                                                          const std::string& attribute) const {
  if (!contains(group)) return {};
  const haddr_t address = group == "." ? file_->screen.root() : file_->objects().at(group);
  if (!file_->screen.isGroup(address)) return {};
  if (const hdf5::Attributes* known = file_->screen.attributesOf(address)) {
    const auto found = known->find(attribute);
    if (found == known->end()) return {};
    return withContext("the attribute " + quote(attribute), [&] { return file_->screen.textsOf(found->second); });
  }
  const Handle holder = file_->open(address);
  if (check(H5Aexists(holder, attribute.c_str())) == 0) return {};
  const Handle stored(H5Aopen(holder, attribute.c_str(), H5P_DEFAULT));
  const Handle type(H5Aget_type(stored));
  const Handle space(H5Aget_space(stored));
  const std::int64_t count = check(H5Sget_simple_extent_npoints(space));
  if (count == 0) return std::vector<std::string>();  // NumPy makes an empty list one of floats
  if (H5Tget_class(type) != H5T_STRING) fail<FormatError>("the attribute {} is not text", quote(attribute));
  if ((Dim(count) * H5Tget_size(type)).value() > maxJsonBytes) {
    fail<FormatError>("the attribute {} is over the limit of {} bytes", quote(attribute), maxJsonBytes);
  }
  return check(H5Tis_variable_str(type)) != 0 ? readVariableTexts(stored, type, space, count)
                                              : readFixedTexts(stored, type, count);
}

std::optional<std::string> Hdf5Reader::text(const std::string& group, const std::string& attribute) const {
  std::optional<std::vector<std::string>> all = texts(group, attribute);
  return all && !all->empty() ? std::optional(std::move(all->front())) : std::nullopt;
}

Shape Hdf5Reader::shape(const std::string& dataset) const { return shapeOfDataset(file_->openDataset(dataset)); }

Tensor Hdf5Reader::read(const std::string& dataset, DType dtype) const {
  const Handle stored = file_->openDataset(dataset);
  const TensorType result{shapeOfDataset(stored), dtype};
  checkMemoryBudget(byteCount(result), quote(dataset));
  const Handle type(H5Dget_type(stored));
  const H5T_class_t family = H5Tget_class(type);
  // Keras stores bfloat16 as two opaque bytes.
  if (family == H5T_OPAQUE && H5Tget_size(type) == 2) return ops::cast(readBFloat16(stored, type, result.shape), dtype);
  if (isNativeHalf(type)) return ops::cast(readFloat16(stored, type, result.shape), dtype);
  if (family != H5T_FLOAT && family != H5T_INTEGER && family != H5T_ENUM) {
    fail<FormatError>("{} does not hold numbers", quote(dataset));
  }
  if (auto elements = findInPlace(file_->source, stored, type, result)) return TensorAccess::adopt(result, elements);
  std::shared_ptr<void> data = allocate(byteCount(result), "a weight");
  // The library may leave alone what was never written. NumPy would have zeros there.
  H5D_space_status_t written{};
  check(H5Dget_space_status(stored, &written));
  if (written != H5D_SPACE_STATUS_ALLOCATED || H5Dget_offset(stored) == HADDR_UNDEF) {
    std::memset(data.get(), 0, byteCount(result));
  }
  check(H5Dread(stored, hdf5::nativeType(dtype), H5S_ALL, H5S_ALL, H5P_DEFAULT, data.get()));
  return TensorAccess::adopt(result, std::move(data));
}

}  // namespace lamina::detail

#include "files/hdf5_reader.hpp"

#include <lamina/core/ops/elementwise.hpp>

#include "core/memory.hpp"
#include "core/tensor_access.hpp"
#include "files/hdf5_handle.hpp"
#include "io/json.hpp"

#include <hdf5.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

namespace lamina::detail {

using hdf5::check;
using hdf5::Handle;

namespace {

/// Lends the bytes to the library, which only reads them. H5LTopen_file_image would, but leaks on every call.
Handle openInMemory(const Source& source) {
  void* const bytes = const_cast<char*>(source.bytes().data());
  H5FD_file_image_callbacks_t borrow{
      .image_malloc = [](std::size_t, H5FD_file_image_op_t, void* image) { return image; },
      .image_memcpy = [](void* image, const void*, std::size_t, H5FD_file_image_op_t, void*) { return image; },
      .image_realloc = nullptr,
      .image_free = [](void*, H5FD_file_image_op_t, void*) { return 0; },
      .udata_copy = [](void* image) { return image; },
      .udata_free = [](void*) { return 0; },
      .udata = bytes};
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  check(H5Pset_fapl_core(access, source.bytes().size(), false));
  check(H5Pset_file_image_callbacks(access, &borrow));
  check(H5Pset_file_image(access, bytes, source.bytes().size()));

  // The library takes two open images of one name for the same file.
  static std::atomic<std::size_t> opened = 0;
  const std::string name = "lamina-image-in-memory-" + std::to_string(opened++);
  return Handle(H5Fopen(name.c_str(), H5F_ACC_RDONLY, access));
}

Handle openFile(const Source& source) {
  if (source.isInMemory()) return openInMemory(source);
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  check(H5Pset_file_locking(access, false, true));  // or a file that Python still has open could not be read
  return Handle(H5Fopen(source.path().c_str(), H5F_ACC_RDONLY, access));
}

/// Sorted. A soft link can lead to an external one, so only hard links will do.
std::vector<std::string> listPaths(hid_t file) {
  struct Listing {
    std::vector<std::string> paths;
    bool lastIsLink = false;
  } listing;
  const auto visit = [](hid_t, const char* path, const H5L_info_t* link, void* context) -> herr_t {
    Listing& found = *static_cast<Listing*>(context);
    found.paths.emplace_back(path);
    found.lastIsLink = link->type != H5L_TYPE_HARD;
    return found.lastIsLink ? 1 : 0;
  };
  check(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, visit, &listing));
  if (listing.lastIsLink) {
    fail<FormatError>("{} is a soft or external link, which lamina does not follow", quote(listing.paths.back()));
  }
  std::ranges::sort(listing.paths);
  return std::move(listing.paths);
}

void checkSelfContained(hid_t dataset) {
  const Handle layout(H5Dget_create_plist(dataset));
  if (H5Pget_layout(layout) == H5D_VIRTUAL || check(H5Pget_external_count(layout)) != 0) {
    throw FormatError("its data is in an external file, which lamina does not open");
  }
  for (int index = 0; index < check(H5Pget_nfilters(layout)); ++index) {
    const H5Z_filter_t filter = H5Pget_filter2(layout, index, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
    if (filter != H5Z_FILTER_DEFLATE && filter != H5Z_FILTER_SHUFFLE && filter != H5Z_FILTER_FLETCHER32) {
      fail<FormatError>("it needs HDF5 filter {}, and lamina reads only gzip", filter);
    }
  }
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

/// HDF5 has no such type, so it is stored as two opaque bytes: the upper half of a float.
Tensor readBfloat16(hid_t dataset, hid_t type, const Shape& shape) {
  std::vector<std::uint16_t> halves(shape.elementCount());
  check(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, halves.data()));
  std::vector<float> values(halves.size());
  std::ranges::transform(halves, values.begin(), [](std::uint32_t half) { return std::bit_cast<float>(half << 16U); });
  return {shape, std::move(values)};
}

}  // namespace

struct Hdf5Reader::File {
  explicit File(Source bytes) : source(std::move(bytes)), handle(openFile(source)) {}

  hdf5::Lock lock;
  Source source;
  Handle handle;
  std::optional<std::vector<std::string>> paths;  // listed on first use: a summary reads only the root
};

Hdf5Reader::Hdf5Reader(const Source& source) : file_(std::make_shared<File>(source)) {}

const std::vector<std::string>& Hdf5Reader::paths() const {
  if (!file_->paths) file_->paths = listPaths(file_->handle);
  return *file_->paths;
}

bool Hdf5Reader::contains(const std::string& path) const {
  return path == "." || std::ranges::binary_search(paths(), path);
}

std::optional<std::vector<std::string>> Hdf5Reader::texts(const std::string& object,
                                                          const std::string& attribute) const {
  if (!contains(object) ||
      check(H5Aexists_by_name(file_->handle, object.c_str(), attribute.c_str(), H5P_DEFAULT)) == 0) {
    return {};
  }
  const Handle stored(H5Aopen_by_name(file_->handle, object.c_str(), attribute.c_str(), H5P_DEFAULT, H5P_DEFAULT));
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

std::optional<std::string> Hdf5Reader::text(const std::string& object, const std::string& attribute) const {
  std::optional<std::vector<std::string>> all = texts(object, attribute);
  return all && !all->empty() ? std::optional(std::move(all->front())) : std::nullopt;
}

Shape Hdf5Reader::shape(const std::string& dataset) const {
  if (!contains(dataset)) fail<FormatError>("the array {} is missing", quote(dataset));
  const Handle stored(H5Dopen2(file_->handle, dataset.c_str(), H5P_DEFAULT));
  withContext(quote(dataset), [&] { checkSelfContained(stored); });  // even a virtual dataset's size opens other files
  const Handle space(H5Dget_space(stored));
  if (H5Sget_simple_extent_type(space) == H5S_NULL) return {0};
  std::array<hsize_t, H5S_MAX_RANK> sizes{};
  const int rank = check(H5Sget_simple_extent_dims(space, sizes.data(), nullptr));
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) shape.append(sizes[axis]);
  return shape;
}

Tensor Hdf5Reader::read(const std::string& dataset, DType dtype) const {
  const TensorType result{shape(dataset), dtype};
  checkMemoryBudget(byteCount(result), quote(dataset));
  const Handle stored(H5Dopen2(file_->handle, dataset.c_str(), H5P_DEFAULT));
  const Handle type(H5Dget_type(stored));
  const H5T_class_t family = H5Tget_class(type);
  if (family == H5T_OPAQUE && H5Tget_size(type) == 2) return ops::cast(readBfloat16(stored, type, result.shape), dtype);
  if (family != H5T_FLOAT && family != H5T_INTEGER && family != H5T_ENUM) {
    fail<FormatError>("{} does not hold numbers", quote(dataset));
  }
  std::shared_ptr<void> data = allocate(byteCount(result), "a weight");
  check(H5Dread(stored, hdf5::nativeType(dtype), H5S_ALL, H5S_ALL, H5P_DEFAULT, data.get()));
  return TensorAccess::adopt(result, std::move(data));
}

}  // namespace lamina::detail

#include "files/hdf5_writer.hpp"

#include "core/compact.hpp"
#include "core/memory.hpp"
#include "core/tensor_access.hpp"
#include "files/hdf5_driver.hpp"

#include <algorithm>
#include <utility>

namespace lamina::detail {

using hdf5::check;
using hdf5::Handle;

namespace {

/// As in h5py, a name is marked as UTF-8 only if it is not ASCII, since that changes the format of its group.
Handle linking(const std::string& path) {
  Handle options(H5Pcreate(H5P_LINK_CREATE));
  check(H5Pset_create_intermediate_group(options, 1));
  const bool isAscii = std::ranges::all_of(path, [](unsigned char letter) { return letter < 0x80; });
  check(H5Pset_char_encoding(options, isAscii ? H5T_CSET_ASCII : H5T_CSET_UTF8));
  return options;
}

/// Variable-length strings live outside the attribute, which is limited to 64 KiB.
void writeTexts(hid_t file, const std::string& object, const std::string& attribute, hid_t space,
                const char* const* texts) {
  const Handle type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, H5T_VARIABLE));
  check(H5Tset_cset(type, H5T_CSET_UTF8));
  const Handle stored(
      H5Acreate_by_name(file, object.c_str(), attribute.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  if (texts != nullptr) check(H5Awrite(stored, type, static_cast<const void*>(texts)));
}

}  // namespace

struct Hdf5Writer::File {
  hdf5::Lock lock;
  std::shared_ptr<Patchwork> image = std::make_shared<Patchwork>();
  Handle handle = hdf5::createIn(*image);
};

Hdf5Writer::Hdf5Writer() : file_(std::make_shared<File>()) {}

void Hdf5Writer::addGroup(const std::string& path) {
  const Handle group(H5Gcreate2(file_->handle, path.c_str(), linking(path), H5P_DEFAULT, H5P_DEFAULT));
}

void Hdf5Writer::addArray(const std::string& path, const Tensor& array) {
  const Tensor value = expanded(array);
  std::vector<hsize_t> sizes;
  for (const Dim size : value.shape()) sizes.push_back(size.value());
  const Handle space(H5Screate_simple(value.rank(), sizes.data(), nullptr));
  const hid_t type = hdf5::nativeType(value.dtype());
  // Quantized weights are held as int32.
  const bool fitsBytes = value.dtype() == DType::Int32 &&
                         std::ranges::all_of(value.values<std::int32_t>(), std::in_range<std::int8_t, std::int32_t>);
  const Handle dataset(H5Dcreate2(file_->handle, path.c_str(), fitsBytes ? H5T_NATIVE_INT8 : type, space, linking(path),
                                  H5P_DEFAULT, H5P_DEFAULT));
  const auto kept = std::make_shared<const Tensor>(TensorAccess::owned(value));
  const auto* elements = static_cast<const char*>(TensorAccess::data(*kept));
  file_->image->borrow({elements, static_cast<std::size_t>(byteCount(kept->type()))}, kept);
  check(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, elements));
}

void Hdf5Writer::setText(const std::string& object, const std::string& attribute, const std::string& text) {
  const char* pointer = text.c_str();
  writeTexts(file_->handle, object, attribute, Handle(H5Screate(H5S_SCALAR)), &pointer);
}

void Hdf5Writer::setTexts(const std::string& object, const std::string& attribute,
                          const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  pointers.reserve(texts.size());
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  const hsize_t count = texts.size();
  writeTexts(file_->handle, object, attribute, Handle(H5Screate_simple(1, &count, nullptr)), pointers.data());
}

Patchwork Hdf5Writer::finish() && {
  check(H5Fflush(file_->handle, H5F_SCOPE_LOCAL));  // closing would not tell of a failure
  const std::shared_ptr<Patchwork> image = file_->image;
  file_.reset();
  return std::move(*image);
}

}  // namespace lamina::detail

#include "files/hdf5_handle.hpp"

#include "core/fail.hpp"

#include <string>

namespace lamina::detail::hdf5 {
namespace {

std::recursive_mutex& libraryMutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

}  // namespace

Lock::Lock() : lock_(libraryMutex()) {
  H5Eget_auto2(H5E_DEFAULT, &printer_, &printerData_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Lock::~Lock() { H5Eset_auto2(H5E_DEFAULT, printer_, printerData_); }

void refuse() {
  std::string reason;
  const auto takeInnermost = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, takeInnermost, &reason);
  fail<FormatError>("the HDF5 data is damaged or incomplete ({:.200})", printable(reason));
}

hid_t nativeType(DType dtype) {
  switch (dtype) {
    case DType::Bool: return H5T_NATIVE_HBOOL;
    case DType::Int32: return H5T_NATIVE_INT32;
    case DType::Int64: return H5T_NATIVE_INT64;
    case DType::Float32: return H5T_NATIVE_FLOAT;
    case DType::String: break;
  }
  throw ValueError("a weight cannot hold strings");
}

}  // namespace lamina::detail::hdf5

#include "files/hdf5_driver.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#if H5_VERSION_GE(1, 13, 0)
#include <H5FDdevelop.h>
#endif

namespace lamina::detail::hdf5 {
namespace {

/// The library's record of an open file, and after it the driver's.
struct DriverFile : H5FD_t {
  const Source* source;  ///< Of a file that is read
  Patchwork* image;      ///< Of one that is written
  haddr_t size;
  haddr_t endOfAddresses;
};

const DriverFile& driverFile(const H5FD_t* file) { return *static_cast<const DriverFile*>(file); }

H5FD_t* openDriverFile(const char* /*name*/, unsigned /*flags*/, hid_t access, haddr_t /*greatestAddress*/) {
  return new (std::nothrow) DriverFile(*static_cast<const DriverFile*>(H5Pget_driver_info(access)));
}

/// No exception may pass through the library.
template <class Work>
herr_t statusOf(const Work& work) {
  try {
    work();
    return 0;
  } catch (const std::exception&) {
    return -1;
  }
}

herr_t readDriverFile(H5FD_t* handle, H5FD_mem_t /*type*/, hid_t /*transfer*/, haddr_t address, std::size_t count,
                      void* buffer) {
  const DriverFile& file = driverFile(handle);
  const std::span bytes(static_cast<char*>(buffer), count);
  return statusOf([&] {
    if (file.image != nullptr) return file.image->read(static_cast<std::int64_t>(address), bytes);
    const haddr_t start = std::min(address, file.size);
    const std::size_t stored = std::min<haddr_t>(count, file.size - start);
    std::ranges::fill(bytes.subspan(stored), '\0');
    file.source->read(static_cast<std::int64_t>(start), bytes.first(stored));
  });
}

herr_t writeDriverFile(H5FD_t* handle, H5FD_mem_t /*type*/, hid_t /*transfer*/, haddr_t address, std::size_t count,
                       const void* buffer) {
  Patchwork* const image = driverFile(handle).image;
  if (image == nullptr) return -1;
  return statusOf([&] { image->write(static_cast<std::int64_t>(address), {static_cast<const char*>(buffer), count}); });
}

herr_t truncateDriverFile(H5FD_t* handle, hid_t /*transfer*/, hbool_t /*isClosing*/) {
  const DriverFile& file = driverFile(handle);
  if (file.image != nullptr) file.image->resize(static_cast<std::int64_t>(file.endOfAddresses));
  return 0;
}

hid_t registerDriver() {
  H5FD_class_t driver{};
#if H5_VERSION_GE(1, 13, 2)
  driver.version = H5FD_CLASS_VERSION;
  driver.value = 511;  // the last of those that are free for any use
#endif
  driver.name = "lamina";
  driver.maxaddr = std::numeric_limits<std::int64_t>::max();
  driver.fc_degree = H5F_CLOSE_WEAK;
  driver.fapl_size = sizeof(DriverFile);
  driver.open = openDriverFile;
  driver.close = [](H5FD_t* file) { return delete static_cast<DriverFile*>(file), 0; };
  driver.query = [](const H5FD_t*, unsigned long* features) { return *features = 0, 0; };
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) { return driverFile(file).endOfAddresses; };
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t end) {
    return static_cast<DriverFile*>(file)->endOfAddresses = end, 0;
  };
  driver.get_eof = [](const H5FD_t* handle, H5FD_mem_t) {
    const DriverFile& file = driverFile(handle);
    return file.image != nullptr ? static_cast<haddr_t>(file.image->size()) : file.size;
  };
  driver.read = readDriverFile;
  driver.write = writeDriverFile;
  driver.truncate = truncateDriverFile;
  return H5FDregister(&driver);
}

Handle accessTo(const DriverFile& file) {
  const Handle driver(registerDriver());  // each time, since a program that also uses the library may have closed it
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  check(H5Pset_driver(access, driver, &file));
  return access;
}

}  // namespace

Handle openSource(const Source& source) {
  const Handle access = accessTo({{}, &source, nullptr, static_cast<haddr_t>(source.size()), 0});
  return Handle(H5Fopen("lamina", H5F_ACC_RDONLY, access));
}

Handle createIn(Patchwork& image) {
  return Handle(H5Fcreate("lamina", H5F_ACC_TRUNC, H5P_DEFAULT, accessTo({{}, nullptr, &image, 0, 0})));
}

}  // namespace lamina::detail::hdf5

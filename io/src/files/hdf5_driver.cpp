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
  const Source* source;
  haddr_t size;
  haddr_t endOfAddresses;
};

const DriverFile& driverFile(const H5FD_t* file) { return *static_cast<const DriverFile*>(file); }

H5FD_t* openDriverFile(const char* /*name*/, unsigned /*flags*/, hid_t access, haddr_t /*greatestAddress*/) {
  return new (std::nothrow) DriverFile(*static_cast<const DriverFile*>(H5Pget_driver_info(access)));
}

herr_t readDriverFile(H5FD_t* file, H5FD_mem_t /*type*/, hid_t /*transfer*/, haddr_t address, std::size_t count,
                      void* buffer) {
  const std::span bytes(static_cast<char*>(buffer), count);
  const haddr_t start = std::min(address, driverFile(file).size);
  const std::size_t stored = std::min<haddr_t>(count, driverFile(file).size - start);
  std::ranges::fill(bytes.subspan(stored), '\0');
  try {
    driverFile(file).source->read(static_cast<std::int64_t>(start), bytes.first(stored));
    return 0;
  } catch (const std::exception&) {  // which must not pass through the library
    return -1;
  }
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
  driver.get_eof = [](const H5FD_t* file, H5FD_mem_t) { return driverFile(file).size; };
  driver.read = readDriverFile;
  driver.write = [](H5FD_t*, H5FD_mem_t, hid_t, haddr_t, std::size_t, const void*) { return -1; };
  return H5FDregister(&driver);
}

}  // namespace

Handle openSource(const Source& source) {
  const Handle driver(registerDriver());  // each time, since a program that also uses the library may have closed it
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  const DriverFile file{{}, &source, static_cast<haddr_t>(source.size()), 0};
  check(H5Pset_driver(access, driver, &file));
  return Handle(H5Fopen("lamina", H5F_ACC_RDONLY, access));
}

}  // namespace lamina::detail::hdf5

#include "runtime/device.hpp"

#include "core/fail.hpp"

#include <atomic>

namespace lamina {

std::string_view toString(DeviceType device) { return device == DeviceType::Cpu ? "cpu" : "cuda"; }

namespace detail {
namespace {

std::atomic<Device*>& installedGpu() {
  static std::atomic<Device*> device;
  return device;
}

}  // namespace

void installGpu(Device* device) { installedGpu() = device; }

Device& deviceOf(DeviceType type) {
  Device* const device = type == DeviceType::Cpu ? &hostDevice() : installedGpu().load();
  if (device == nullptr) fail<ValueError>("this build of lamina has no back end for the device {}", toString(type));
  return *device;
}

}  // namespace detail
}  // namespace lamina

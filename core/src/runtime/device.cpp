#include "runtime/device.hpp"

#include <lamina/core/error.hpp>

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

#ifndef LAMINA_CUDA
Device& nvidiaGpu() {
  throw ValueError("this build of lamina has no back end for the device cuda: configure it with -DLAMINA_CUDA=ON");
}
#endif

Device& deviceOf(DeviceType type) {
  if (type == DeviceType::Cpu) return hostDevice();
  Device* const installed = installedGpu();
  return installed != nullptr ? *installed : nvidiaGpu();
}

}  // namespace detail
}  // namespace lamina

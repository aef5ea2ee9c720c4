#pragma once

#include <lamina/core/public.h>

#include <cstdint>
#include <string_view>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// Where a model runs. Asking for one that this build of lamina, or this machine, lacks throws ValueError.
enum class DeviceType : std::uint8_t { Cpu, Cuda };

/// "cpu" or "cuda".
std::string_view toString(DeviceType device);

}  // namespace lamina
LAMINA_END_PUBLIC

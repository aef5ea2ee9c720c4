// The few settings that hold for the whole process.
#pragma once

#include <lamina/core/public.h>

#include <cstdint>
#include <string_view>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// lamina's version, such as "0.1.0".
std::string_view version();

/// Makes initial weights and dropout repeat from run to run. Without it, each process draws its own seed.
void setRandomSeed(std::uint64_t seed);

/// The most bytes that one tensor, one model's weights or one run's buffers may take. Anything larger is refused with
/// a ValueError before it is allocated. The default, which 0 restores, is the machine's memory.
void setMemoryBudget(std::int64_t bytes);
/// The budget that holds now.
std::int64_t memoryBudget();

}  // namespace lamina
LAMINA_END_PUBLIC

#include "layers/clash.hpp"

#include "core/fail.hpp"
#include "layers/state.hpp"

#include <algorithm>
#include <span>

namespace lamina::detail {

std::string describeOrigins(const std::vector<Provenance>& operands) {
  const std::size_t listed = std::min<std::size_t>(operands.size(), 8);
  std::string lines;
  for (const auto& [shape, producer] : std::span(operands).first(listed)) {
    lines += fmt::format("\n  {} comes from {}", shape, label(*producer));
  }
  return listed == operands.size() ? lines : fmt::format("{}\n  and {} more", lines, operands.size() - listed);
}

}  // namespace lamina::detail

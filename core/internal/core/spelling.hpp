#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lamina::detail {

/// ". Did you mean 'dense'?" for the known word that `word` is most likely a misspelling of, or else "".
std::string didYouMean(std::string_view word, const std::vector<std::string>& known);

}  // namespace lamina::detail

#include "model_source.hpp"

#include "core/fail.hpp"
#include "io/json.hpp"
#include "models/hub_origin.hpp"

#include <algorithm>
#include <cstdio>

namespace lamina::cli {
namespace {

std::vector<std::byte> readStandardInput() {
  constexpr std::size_t chunk = std::size_t{1} << 16U;
  std::vector<std::byte> bytes;
  while (std::feof(stdin) == 0) {
    const std::size_t filled = bytes.size();
    bytes.resize(filled + chunk);
    bytes.resize(filled + std::fread(bytes.data() + filled, 1, chunk, stdin));
    if (std::ferror(stdin) != 0) throw IoError("cannot read standard input");
    if (std::ssize(bytes) > detail::maxJsonBytes) {
      detail::fail<FormatError>("standard input is over its limit of {} bytes: name the file", detail::maxJsonBytes);
    }
  }
  return bytes;
}

template <class Load>
auto loadWith(const std::string& model, const Load& load) {
  if (model != "-") return load(std::filesystem::path(model));
  const std::vector<std::byte> bytes = readStandardInput();
  return detail::withContext("standard input", [&] { return load(std::span(bytes)); });
}

}  // namespace

Model modelOf(const std::string& model, const LoadOptions& options) {
  Model loaded = loadWith(model, [&](const auto& file) { return loadModel(file, options); });
  if (const detail::HubOrigin* origin = detail::hubOriginOf(loaded); origin != nullptr && !origin->caveat.empty()) {
    note(origin->caveat + ": see --start-token and --end-token");
  }
  return loaded;
}

Model architectureOf(const std::string& model, const LoadOptions& options) {
  if (!options.weights.empty()) return modelOf(model, options);
  return loadWith(model, [&](const auto& file) { return loadArchitecture(file, options); });
}

ModelSummary summaryOf(const std::string& model, const LoadOptions& options) {
  return loadWith(model, [&](const auto& file) { return summarize(file, options); });
}

void reportProblems(const ModelSummary& summary, const std::string& model) {
  if (summary.problems.empty()) {
    for (const std::string& hint : summary.hints) note(hint);
    return;
  }
  const std::size_t listed = std::min<std::size_t>(summary.problems.size(), 12);
  std::vector<std::string> lines(summary.problems.begin(), summary.problems.begin() + static_cast<int>(listed));
  if (listed < summary.problems.size()) lines.push_back(fmt::format("and {} more", summary.problems.size() - listed));
  lines.insert(lines.end(), summary.hints.begin(), summary.hints.end());
  detail::fail<FormatError>("{} cannot run:\n{}", model == "-" ? "the model" : detail::printable(model),
                            fmt::join(lines, "\n"));
}

}  // namespace lamina::cli

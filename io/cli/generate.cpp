#include "core/fail.hpp"
#include "io/json.hpp"
#include "model_source.hpp"

#include <cstdio>

namespace lamina::cli {
namespace {

std::int32_t stopIdOf(const Model& model, const std::string& text) {
  const std::vector<std::int32_t> ids = asUsage([&] { return hub::tokenize(model, text); });
  if (ids.size() != 1)
    detail::fail<UsageError>("--stop takes one token, but {} is {}", detail::quote(text), ids.size());
  return ids[0];
}

}  // namespace

void generate(const Arguments& arguments) {
  LoadOptions loading = loadOptionsOf(arguments);
  loading.preset.task = hub::Task::CausalLM;
  const Model model = modelOf(arguments.model, loading);
  hub::GenerateOptions options = arguments.generating;
  options.seed = arguments.seed;
  options.threads = arguments.threads;
  options.device = arguments.device;
  options.precision = arguments.precision;
  std::vector<std::int32_t> stops;
  for (const std::string& text : arguments.stops) stops.push_back(stopIdOf(model, text));
  if (!stops.empty()) options.stopTokenIds = stops;

  // The first text is shown as it grows.
  std::size_t shown = 0;
  options.onToken = [&](const hub::GeneratedToken& token) {
    if (arguments.json || token.prompt != 0) return true;
    fmt::print("{}", token.text.substr(std::exchange(shown, token.text.size())));
    return std::fflush(stdout) == 0;
  };
  const std::vector<std::string> texts = hub::generate(model, arguments.texts, options);
  if (arguments.json) return fmt::print("{}\n", detail::writeJson(Config{{"texts", texts}}));
  for (const std::string& text : texts) fmt::print("{}\n", text.substr(std::exchange(shown, 0)));
}

}  // namespace lamina::cli

#include <lamina/io/load.hpp>
#include <lamina/io/save.hpp>

#include "boundary.hpp"
#include "core/system.hpp"

#include <cmath>

using namespace lamina;
using namespace lamina::detail;

// NOLINTNEXTLINE(readability-identifier-naming)
struct lamina_load_options {
  LoadOptions options;
};

namespace {

std::filesystem::path pathAt(const char* text) { return pathFromUtf8(nonNull(text, "path")); }

template <class Source>
lamina_model* newModel(const Source& source, const lamina_load_options* options) {
  return new lamina_model{loadModel(source, options != nullptr ? options->options : LoadOptions())};
}

const char* nameAmong(const std::vector<std::string>& names, std::size_t index, std::string_view noun) {
  return names[checkedIndex(index, names.size(), noun)].c_str();
}

lamina_type typeAmong(const Symbols& symbols, std::size_t index, std::string_view noun) {
  const Symbol& symbol = symbols[checkedIndex(index, symbols.size(), noun)];
  return typeForC(symbol.shape(), symbol.dtype());
}

}  // namespace

lamina_load_options* lamina_load_options_new() {
  return guarded([] { return new lamina_load_options; });
}

void lamina_load_options_free(lamina_load_options* options) { delete options; }

lamina_status lamina_load_options_set_weights(lamina_load_options* options, const char* path) {
  return statusOf([&] { nonNull(options, "options")->options.weights = pathAt(path); });
}

lamina_status lamina_load_options_define(lamina_load_options* options, const char* name, double value) {
  return statusOf([&] {
    const bool isWhole = std::abs(value) < 0x1p53 && value == std::trunc(value);  // as a size has to be
    nonNull(options, "options")
        ->options.definitions.set(nonNull(name, "name"),
                                  isWhole ? ConfigValue(static_cast<std::int64_t>(value)) : ConfigValue(value));
  });
}

lamina_model* lamina_model_load(const char* path) { return lamina_model_load_with(path, nullptr); }

lamina_model* lamina_model_load_bytes(const void* content, size_t size) {
  return lamina_model_load_bytes_with(content, size, nullptr);
}

lamina_model* lamina_model_load_with(const char* path, const lamina_load_options* options) {
  return guarded([&] { return newModel(pathAt(path), options); });
}

lamina_model* lamina_model_load_bytes_with(const void* content, size_t size, const lamina_load_options* options) {
  return guarded(
      [&] { return newModel(std::span(static_cast<const std::byte*>(nonNull(content, "content")), size), options); });
}

void lamina_model_free(lamina_model* model) { delete model; }

lamina_status lamina_model_save(const lamina_model* model, const char* path) {
  return statusOf([&] { saveModel(nonNull(model, "model")->model, pathAt(path)); });
}

size_t lamina_model_input_count(const lamina_model* model) {
  return guarded([&] { return nonNull(model, "model")->inputNames.size(); });
}

size_t lamina_model_output_count(const lamina_model* model) {
  return guarded([&] { return nonNull(model, "model")->outputNames.size(); });
}

const char* lamina_model_input_name(const lamina_model* model, size_t index) {
  return guarded([&] { return nameAmong(nonNull(model, "model")->inputNames, index, "input"); });
}

const char* lamina_model_output_name(const lamina_model* model, size_t index) {
  return guarded([&] { return nameAmong(nonNull(model, "model")->outputNames, index, "output"); });
}

lamina_type lamina_model_input_type(const lamina_model* model, size_t index) {
  return guarded([&] { return typeAmong(nonNull(model, "model")->model.inputs(), index, "input"); });
}

lamina_type lamina_model_output_type(const lamina_model* model, size_t index) {
  return guarded([&] { return typeAmong(nonNull(model, "model")->model.outputs(), index, "output"); });
}

// The input is a Lambda's marshalled code.
#include "harness.hpp"
#include "io/json.hpp"

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace lamina;
  std::string code;  // a character for each byte, as Keras 1 has it
  for (const auto byte : std::span(data, size)) {
    const auto number = static_cast<std::uint8_t>(byte);
    if (number >= 0x80) code += static_cast<char>(0xC0U | number >> 6U);
    code += static_cast<char>(number >= 0x80 ? number & 0xBFU : number);
  }
  const Config options{{"batch_input_shape", Shape{2, 3, 4}}, {"function", code}, {"function_type", "lambda"}};
  const ConfigValue::List layers(1, Config{{"class_name", "Lambda"}, {"config", options}});
  return fuzz::attempt([&] {
    const Model model = modelFromJson(detail::writeJson(layers));
    fuzz::run(model);
    modelToJson(model);
  });
}

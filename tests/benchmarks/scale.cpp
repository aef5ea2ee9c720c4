// How the cost of each stage grows from 10,000 layers to 100,000, in graphs of several forms, and that of adapting a
// vocabulary from as many lines of text.
#include <lamina/lamina.hpp>

#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <tuple>

using namespace lamina;

namespace {

Model chain(int layers) {
  Sequential model({4});
  for (int layer = 0; layer < layers; ++layer) model.add(Dense(4, {.activation = "tanh"}));
  return model;
}

Model residual(int layers) {
  const Symbol input = Input({4});
  Symbol x = input;
  for (int layer = 0; layer < layers; layer += 2) x = Add()({x, Activation("tanh")(x)});
  return {input, x};
}

Model wide(int layers) {
  const Symbol input = Input({4});
  Symbols branches;
  for (int layer = 0; layer < layers; ++layer) branches.push_back(Rescaling(layer)(input));
  return {input, Concatenate()(branches)};
}

Model shared(int layers) {
  const Symbol input = Input({4});
  const Dense dense(4, {.activation = "tanh"});
  Symbol x = input;
  for (int layer = 0; layer < layers; ++layer) x = dense(x);
  return {input, x};
}

using Times = std::vector<std::pair<std::string, double>>;

Times timeStages(Model (*make)(int), int layers) {
  const std::filesystem::path file = std::filesystem::temp_directory_path() / "lamina-scale.keras";
  Times times;
  const auto time = [&](const char* stage, const std::function<void()>& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    times.emplace_back(stage, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  };
  std::optional<Model> model;
  time("build", [&] { model = make(layers); });
  time("save", [&] { saveModel(*model, file); });
  model.reset();
  time("load", [&] { model = loadModel(file); });
  time("summarise", [&] { std::ignore = model->summary(); });
  time("run", [&] { model->predict(Tensor::zeros({1, 4})); });
  time("destroy", [&] { model.reset(); });
  std::filesystem::remove(file);
  return times;
}

/// Lines of 100 words, whose frequencies follow Zipf's law, so that more text has more different words.
double timeAdapting(int lines) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> exponent(0, 7);
  std::vector<std::string> text(static_cast<std::size_t>(lines));
  for (std::string& line : text) {
    for (int word = 0; word < 100; ++word) line += fmt::format("w{:.0f} ", std::pow(10, exponent(random)));
  }
  const Tensor data = Tensor::of<std::string>({lines}, text);
  const auto start = std::chrono::steady_clock::now();
  TextVectorization().adapt(data);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main(int count, char** arguments) {
  const std::map<std::string, Model (*)(int)> forms{
      {"chain", chain}, {"residual", residual}, {"shared", shared}, {"wide", wide}};
  fmt::print("| Form | Stage | Seconds for 10,000 | For 100,000 | Ratio |\n|---|---|--:|--:|--:|\n");
  for (const auto& [name, make] : forms) {
    if (count > 1 && name != arguments[1]) continue;
    const Times few = timeStages(make, 10'000);
    const Times many = timeStages(make, 100'000);
    for (std::size_t stage = 0; stage < few.size(); ++stage) {
      fmt::print("| {} | {} | {:.3f} | {:.3f} | {:.1f} |\n", name, few[stage].first, few[stage].second,
                 many[stage].second, many[stage].second / few[stage].second);
    }
  }
  if (count > 1 && std::string_view(arguments[1]) != "text") return 0;
  const double few = timeAdapting(10'000);
  const double many = timeAdapting(100'000);
  fmt::print("| text | adapt | {:.3f} | {:.3f} | {:.1f} |\n", few, many, many / few);
}

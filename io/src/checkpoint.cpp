#include "checkpoint.hpp"

#include <lamina/core/settings.hpp>
#include <lamina/io/save.hpp>

#include "keras/dialects/dialect.hpp"
#include "keras/weights/optimizer_state.hpp"
#include "keras/weights/weights.hpp"

namespace lamina {

using namespace detail;

namespace {

constexpr const char* optimizerClassKey = "optimizer_class";

std::string checkpointPathOf(std::size_t variable) { return fmt::format("variables/{}", variable); }

Tensor readScalar(const Hdf5Reader& file, const std::string& path, DType dtype) {
  if (file.shape(path).rank() != 0) fail<FormatError>("its {} is not one number", quote(path));
  return file.read(path, dtype);
}

Change readVariables(const Hdf5Reader& file, const Layer& layer) {
  const std::vector<HeldVariable> variables = variablesOf(layer);
  std::size_t stored = 0;
  while (file.contains(checkpointPathOf(stored))) ++stored;
  if (stored != variables.size()) {
    fail<FormatError>("it has {}, but the layers have {}", countOf(stored, "weight"), variables.size());
  }
  Leniency none;
  Assignments assignments(none);
  for (std::size_t index = 0; index < stored; ++index) {
    assignments.add(*variables[index].owner, variables[index].variable, file.array(checkpointPathOf(index)));
  }
  return std::move(assignments).take();
}

}  // namespace

void detail::writeCheckpoint(const Trainee& trainee, int epochs, const std::filesystem::path& path) {
  const auto layOut = [&] {
    const Instant instant(trainee.parts());
    const Optimizer optimizer = trainee.compilation->get()->optimizer();
    Hdf5Writer file;
    file.setText(".", laminaVersionKey, std::string(version()));
    file.setText(".", optimizerClassKey, optimizer.className());
    file.addArray("epochs", Tensor::of<std::int64_t>({}, {epochs}));
    std::size_t next = 0;
    for (const HeldVariable& held : variablesOf(*trainee.layer))
      file.addArray(checkpointPathOf(next++), held.variable->value());
    writeOptimizerState(file, *trainee.layer, optimizer, *trainee.optimizerState->get());
    return std::move(file).finish();
  };
  PendingFile file(path);
  layOut().writeTo(file);
  file.commit();
}

int detail::readCheckpoint(const Trainee& trainee, const std::filesystem::path& path) {
  const Source source(path);
  return reading(source, [&] {
    const std::optional<Hdf5Reader> file = source.startOfHdf5() ? std::optional(Hdf5Reader(source)) : std::nullopt;
    const std::optional<std::string> saved = file ? file->text(".", optimizerClassKey) : std::nullopt;
    if (!saved) throw FormatError("this is not one of lamina's checkpoints");
    Compilation compilation = *trainee.compilation->get();
    Optimizer& optimizer = compilation.options.optimizer.value();
    if (*saved != optimizer.className()) {
      fail<FormatError>("it has the state of {}, not of {}", quote(*saved), quote(optimizer.className()));
    }
    Change change = readVariables(*file, *trainee.layer);
    change.set(*trainee.optimizerState, readOptimizerState(*file, *trainee.layer, optimizer));
    if (!optimizer.learningRate().isSchedule()) {
      optimizer.setLearningRate(readScalar(*file, "optimizer/vars/1", DType::Float32).values()[0]);
      change.set(*trainee.compilation, std::move(compilation));
    }
    const int epochs = readScalar(*file, "epochs", DType::Int32).values<std::int32_t>()[0];
    source.checkUnchanged();
    change.commit();
    return epochs;
  });
}

void saveCheckpoint(const TrainStep& step, const std::filesystem::path& path) {
  writeCheckpoint(traineeOf(step), 0, path);
}
void loadCheckpoint(TrainStep& step, const std::filesystem::path& path) { readCheckpoint(traineeOf(step), path); }

}  // namespace lamina

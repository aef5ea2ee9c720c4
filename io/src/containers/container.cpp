#include "containers/container.hpp"

#include "files/hdf5_reader.hpp"
#include "io/json.hpp"

namespace lamina::detail {

Archive openArchive(const Source& source) {
  Archive archive(source);
  if (archive.contains("saved_model.pb")) {
    throw FormatError("this is a TensorFlow SavedModel: load it in Keras, and save it as .keras or .h5");
  }
  return archive;
}

SavedConfig readSavedConfig(const Source& source) {
  switch (source.kind()) {
    case Source::Kind::Json: return {source.readAll(maxJsonBytes)};
    case Source::Kind::Hdf5: {
      const Hdf5Reader file(source);
      std::optional<std::string> config = file.text(".", "model_config");
      if (!config) {
        throw FormatError(
            "it holds weights but no architecture: give the model's JSON config, and this file as its weights");
      }
      return {std::move(*config), file.text(".", "keras_version"), file.text(".", "training_config")};
    }
    case Source::Kind::Folder:
    case Source::Kind::Zip: break;
  }
  const Archive archive = openArchive(source);
  const auto text = [&](const std::string& name) { return archive.open(name, maxJsonBytes).readAll(maxJsonBytes); };
  std::optional<std::string> version;
  if (archive.contains("metadata.json")) {
    version = withContext("metadata.json", [&] {
      return parseJson(text("metadata.json")).config().get<std::optional<std::string>>("keras_version", {});
    });
  }
  return {text("config.json"), version};
}

}  // namespace lamina::detail

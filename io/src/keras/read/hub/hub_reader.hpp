#pragma once

#include "core/fail.hpp"
#include "files/archive.hpp"
#include "keras/dialects/dialect.hpp"
#include "models/hub_families.hpp"

namespace lamina::detail {

struct HubReading {
  const Dialect* dialect;
  const std::optional<Archive>* files;
  bool ignoresUnknownOptions;
  bool isOutermost;  ///< Inside another model, a task is without its preprocessor
  HubSettings::MakeInput makeInput;

  /// Gives `work` the options of a saved object, and then refuses any that it did not read.
  template <class Work>
  auto read(const Config& object, const Work& work) const {
    return withContext(printable(object.get<std::string>("class_name")), [&] {
      HubSettings settings = settingsOf(object);
      auto result = work(settings);
      checkAllRead(settings);
      return result;
    });
  }

  HubSettings settingsOf(const Config& object) const;
  void checkAllRead(const HubSettings& settings) const;
};

/// Of a backbone or a task. Throws FormatError if lamina lacks it.
const HubFamily& familyOf(const Config& object);

/// Throws FormatError unless the object is of KerasHub, and of one of these classes.
void checkHubClass(const Config& object, const std::vector<std::string>& classNames);

Model readHubModel(const Config& object, const HubReading& reading);

/// As KerasHub compiles each task that it makes.
void compileIfTask(Model& model);

}  // namespace lamina::detail

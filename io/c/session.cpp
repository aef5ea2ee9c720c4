#include <lamina/models/session.hpp>

#include "boundary.hpp"

#include <algorithm>
#include <map>

using namespace lamina;
using namespace lamina::detail;

// NOLINTBEGIN(readability-identifier-naming)
struct lamina_session_options {
  SessionOptions options;
  std::optional<std::int64_t> batchSize;
  std::map<std::size_t, Shape> inputShapes;
};

struct lamina_session {
  Session session;
};
// NOLINTEND(readability-identifier-naming)

namespace {

template <class T>
T between(T value, std::int64_t lowest, std::int64_t highest, std::string_view name) {
  if (value < lowest || value > highest)
    fail<ValueError>("the {} must be from {} to {}, but got {}", name, lowest, highest, value);
  return value;
}

template <class T>
T atLeast(T value, std::int64_t lowest, std::string_view name) {
  if (value < lowest) fail<ValueError>("the {} must be at least {}, but got {}", name, lowest, value);
  return value;
}

SessionOptions optionsFor(const Model& model, const lamina_session_options& given) {
  SessionOptions options = given.options;
  for (const Symbol& input : model.inputs()) {
    const Shape& own = input.shape();
    options.inputShapes.push_back(own.rank() > 0 ? own.with(0, given.batchSize.value_or(own[0].valueOr(1))) : own);
  }
  for (const auto& [index, shape] : given.inputShapes) {
    options.inputShapes[checkedIndex(index, options.inputShapes.size(), "input")] = shape;
  }
  return options;
}

/// `elementsOf` gives a view of the buffer as elements of its argument's type.
template <class Elements>
lamina_buffer bufferOf(const TensorType& type, const Elements& elementsOf) {
  const void* const data = type.dtype == DType::Float32 ? static_cast<const void*>(elementsOf(float{}).data())
                           : type.dtype == DType::Int32 ? static_cast<const void*>(elementsOf(std::int32_t{}).data())
                           : type.dtype == DType::Int64 ? static_cast<const void*>(elementsOf(std::int64_t{}).data())
                           : type.dtype == DType::Bool  ? static_cast<const void*>(elementsOf(bool{}).data())
                                                        : nullptr;
  const lamina_type forC = typeForC(type.shape, type.dtype);
  lamina_buffer buffer{
      const_cast<void*>(data), static_cast<size_t>(type.shape.elementCount()), forC.dtype, forC.rank, {}};
  std::ranges::copy(forC.shape, buffer.shape);
  return buffer;
}

}  // namespace

lamina_session_options* lamina_session_options_new() {
  return guarded([] { return new lamina_session_options; });
}

void lamina_session_options_free(lamina_session_options* options) { delete options; }

lamina_status lamina_session_options_set_batch_size(lamina_session_options* options, int64_t samples) {
  return statusOf([&] { nonNull(options, "options")->batchSize = atLeast(samples, 1, "batch size"); });
}

lamina_status lamina_session_options_set_input_shape(lamina_session_options* options, size_t index,
                                                     const int64_t* shape, int32_t rank) {
  return statusOf([&] {
    Shape sizes;
    for (const int64_t size : std::span(nonNull(shape, "shape"), between(rank, 0, LAMINA_MAX_RANK, "rank"))) {
      sizes.append(atLeast(size, 0, "size"));
    }
    nonNull(options, "options")->inputShapes.insert_or_assign(index, sizes);
  });
}

lamina_status lamina_session_options_set_threads(lamina_session_options* options, int32_t threads) {
  return statusOf([&] { nonNull(options, "options")->options.threads = atLeast(threads, 0, "number of threads"); });
}

lamina_status lamina_session_options_set_stateful(lamina_session_options* options, int32_t stateful) {
  return statusOf([&] { nonNull(options, "options")->options.stateful = stateful != 0; });
}

lamina_status lamina_session_options_set_fewest_samples(lamina_session_options* options, int64_t samples) {
  return statusOf(
      [&] { nonNull(options, "options")->options.fewestSamples = atLeast(samples, 1, "number of samples"); });
}

lamina_status lamina_session_options_set_precision(lamina_session_options* options, lamina_precision precision) {
  static_assert(static_cast<int>(ComputePrecision::Int8) == LAMINA_PRECISION_INT8);
  return statusOf([&] {
    nonNull(options, "options")->options.precision =
        static_cast<ComputePrecision>(between(precision, LAMINA_PRECISION_FLOAT32, LAMINA_PRECISION_INT8, "precision"));
  });
}

lamina_status lamina_session_options_set_device(lamina_session_options* options, lamina_device device) {
  static_assert(static_cast<int>(DeviceType::Cuda) == LAMINA_DEVICE_CUDA);
  return statusOf([&] {
    nonNull(options, "options")->options.device =
        static_cast<DeviceType>(between(device, LAMINA_DEVICE_CPU, LAMINA_DEVICE_CUDA, "device"));
  });
}

lamina_session* lamina_session_new(const lamina_model* model, const lamina_session_options* options) {
  return guarded([&] {
    const Model& source = nonNull(model, "model")->model;
    return new lamina_session{Session(source, options != nullptr ? optionsFor(source, *options) : SessionOptions())};
  });
}

lamina_session* lamina_session_copy(const lamina_session* session) {
  return guarded([&] { return new lamina_session(*nonNull(session, "session")); });
}

void lamina_session_free(lamina_session* session) { delete session; }

lamina_buffer lamina_session_input(lamina_session* session, size_t index) {
  return guarded([&] {
    Session& own = nonNull(session, "session")->session;
    return bufferOf(own.inputType(index), [&]<class T>(T) { return own.input<T>(index); });
  });
}

lamina_buffer lamina_session_output(const lamina_session* session, size_t index) {
  return guarded([&] {
    const Session& own = nonNull(session, "session")->session;
    return bufferOf(own.outputType(index), [&]<class T>(T) { return own.output<T>(index); });
  });
}

lamina_status lamina_session_set_text(lamina_session* session, size_t index, size_t element, const char* text,
                                      size_t length) {
  return statusOf([&] {
    const std::span<std::string> texts = nonNull(session, "session")->session.input<std::string>(index);
    texts[checkedIndex(element, texts.size(), "element")].assign(nonNull(text, "text"), length);
  });
}

const char* lamina_session_output_text(const lamina_session* session, size_t index, size_t element, size_t* length) {
  if (length != nullptr) *length = 0;
  return guarded([&] {
    const std::span<const std::string> texts = nonNull(session, "session")->session.output<std::string>(index);
    const std::string& text = texts[checkedIndex(element, texts.size(), "element")];
    if (length != nullptr) *length = text.size();
    return text.c_str();
  });
}

lamina_status lamina_session_run(lamina_session* session) {
  return statusOf([&] { nonNull(session, "session")->session.run(); });
}

lamina_status lamina_session_run_first(lamina_session* session, int64_t samples) {
  return statusOf([&] { nonNull(session, "session")->session.runFirst(samples); });
}

lamina_status lamina_session_reset_states(lamina_session* session) {
  return statusOf([&] { nonNull(session, "session")->session.resetStates(); });
}

#include <lamina/lamina.h>

#include "core/system.hpp"
#include "support/support.hpp"

#include <memory>
#include <thread>

namespace lamina::test {
namespace {

using detail::utf8Of;
using ModelHandle = std::unique_ptr<lamina_model, decltype(&lamina_model_free)>;
using SessionHandle = std::unique_ptr<lamina_session, decltype(&lamina_session_free)>;
using OptionsHandle = std::unique_ptr<lamina_session_options, decltype(&lamina_session_options_free)>;

ModelHandle throughFile(const Model& model) {
  const Scratch folder;
  saveModel(model, folder / "m.keras");
  const std::string content = readFile(folder / "m.keras");
  return {lamina_model_load_bytes(content.data(), content.size()), lamina_model_free};
}

OptionsHandle newOptions() { return {lamina_session_options_new(), lamina_session_options_free}; }

SessionHandle newSession(const ModelHandle& model, const lamina_session_options* options = nullptr) {
  SessionHandle session(lamina_session_new(model.get(), options), lamina_session_free);
  REQUIRE_MESSAGE(session, std::string(lamina_last_error()));
  return session;
}

template <class T = float>
void fillBuffer(const lamina_buffer& buffer, const std::vector<T>& values) {
  REQUIRE(buffer.size == values.size());
  std::ranges::copy(values, static_cast<T*>(buffer.data));
}

template <class T = float>
std::vector<T> valuesIn(const lamina_buffer& buffer) {
  return {static_cast<const T*>(buffer.data), static_cast<const T*>(buffer.data) + buffer.size};
}

template <class Array>
std::vector<std::int64_t> sizesIn(const Array& array) {
  return {array.shape, array.shape + array.rank};
}

void checkFailure(bool hasFailed, lamina_status status, std::string_view message) {
  CHECK(hasFailed);
  CHECK(lamina_last_status() == status);
  CHECK_MENTIONS(lamina_last_error(), message);
}

/// It gives each step's sum of the steps so far.
Model runningSum() {
  Sequential model({None, 1});
  model.add(SimpleRNN(1, {.activation = "linear", .kernelInitializer = "ones", .recurrentInitializer = "ones"}));
  return model;
}

using Sizes = std::vector<std::int64_t>;

TEST_CASE("C sees a model's names and types, and gives its inputs their shapes") {
  const Symbol a = Input({None}, {.name = "a"});
  const Symbol ids = Input({2}, {.dtype = DType::Int32, .name = "ids"});
  const ModelHandle model =
      throughFile(Model({a, ids}, {Rescaling(2, {.name = "twice"})(a), Identity({.name = "echo"})(ids)}));
  REQUIRE(lamina_model_input_count(model.get()) == 2);
  REQUIRE(lamina_model_output_count(model.get()) == 2);
  CHECK(lamina_model_input_name(model.get(), 1) == std::string("ids"));
  CHECK(lamina_model_output_name(model.get(), 0) == std::string("twice"));
  CHECK(sizesIn(lamina_model_input_type(model.get(), 0)) == Sizes{LAMINA_UNKNOWN_SIZE, LAMINA_UNKNOWN_SIZE});
  CHECK(sizesIn(lamina_model_output_type(model.get(), 1)) == Sizes{LAMINA_UNKNOWN_SIZE, 2});
  CHECK(lamina_model_output_type(model.get(), 1).dtype == LAMINA_INT32);
  checkFailure(lamina_session_new(model.get(), nullptr) == nullptr, LAMINA_SHAPE_ERROR, "needs every size");

  const OptionsHandle options = newOptions();
  REQUIRE(lamina_session_options_set_batch_size(options.get(), 2) == LAMINA_OK);
  REQUIRE(lamina_session_options_set_input_shape(options.get(), 0, Sizes{2, 1}.data(), 2) == LAMINA_OK);
  const SessionHandle session = newSession(model, options.get());
  fillBuffer(lamina_session_input(session.get(), 0), {1.5F, -4});
  fillBuffer<std::int32_t>(lamina_session_input(session.get(), 1), {7, 8, 9, 1 << 30});
  REQUIRE(lamina_session_run(session.get()) == LAMINA_OK);
  CHECK(valuesIn(lamina_session_output(session.get(), 0)) == std::vector<float>{3, -8});
  CHECK(sizesIn(lamina_session_output(session.get(), 1)) == Sizes{2, 2});
  CHECK(valuesIn<std::int32_t>(lamina_session_output(session.get(), 1)) == std::vector{7, 8, 9, 1 << 30});

  REQUIRE(lamina_session_options_set_input_shape(options.get(), 2, Sizes{1}.data(), 1) == LAMINA_OK);
  checkFailure(lamina_session_new(model.get(), options.get()) == nullptr, LAMINA_VALUE_ERROR, "no input 2");
}

TEST_CASE("C streams through a session, copies it, and resets it") {
  const OptionsHandle options = newOptions();
  lamina_session_options_set_input_shape(options.get(), 0, Sizes{2, 1, 1}.data(), 3);
  lamina_session_options_set_stateful(options.get(), 1);
  lamina_session_options_set_fewest_samples(options.get(), 1);
  lamina_session_options_set_threads(options.get(), 1);
  const SessionHandle session = newSession(throughFile(runningSum()), options.get());
  const auto totals = [](const SessionHandle& of) { return valuesIn(lamina_session_output(of.get(), 0)); };
  fillBuffer(lamina_session_input(session.get(), 0), {1.0F, 10});
  lamina_session_run(session.get());
  REQUIRE(lamina_session_run_first(session.get(), 1) == LAMINA_OK);
  CHECK(totals(session) == std::vector<float>{2, 10});
  checkFailure(lamina_session_run_first(session.get(), 3) != LAMINA_OK, LAMINA_VALUE_ERROR, "3");

  const SessionHandle copy(lamina_session_copy(session.get()), lamina_session_free);
  REQUIRE(lamina_session_reset_states(session.get()) == LAMINA_OK);
  lamina_session_run(session.get());
  lamina_session_run(copy.get());
  CHECK(totals(session) == std::vector<float>{1, 10});
  CHECK(totals(copy) == std::vector<float>{3, 20});
}

TEST_CASE("C passes text in and out") {
  const Symbol word = Input({2}, {.dtype = DType::String});
  const SessionHandle session = newSession(throughFile(Model(word, Identity()(word))));
  const lamina_buffer input = lamina_session_input(session.get(), 0);
  CHECK((input.dtype == LAMINA_STRING && input.size == 2 && input.data == nullptr));
  const std::string text("gr\xC3\xBC\0n", 6);
  REQUIRE(lamina_session_set_text(session.get(), 0, 1, text.data(), text.size()) == LAMINA_OK);
  REQUIRE(lamina_session_run(session.get()) == LAMINA_OK);
  std::size_t length = 0;
  const char* const echo = lamina_session_output_text(session.get(), 0, 1, &length);
  CHECK(std::string(echo, length) == text);
  CHECK(lamina_session_output_text(session.get(), 0, 0, nullptr) == std::string());
  checkFailure(lamina_session_set_text(session.get(), 0, 2, "", 0) != LAMINA_OK, LAMINA_VALUE_ERROR, "no element 2");
  checkFailure(lamina_session_output_text(session.get(), 0, 2, &length) == nullptr, LAMINA_VALUE_ERROR, "no element 2");
}

TEST_CASE("C saves under any name, and loads weights from a file of their own") {
  const Scratch folder;
  Sequential dense({1});
  dense.add(Dense(1));
  assignInOrder(dense, {Tensor({1, 1}, {3}), Tensor({1}, {0.5F})});
  const ModelHandle model = throughFile(dense);
  const std::string stem = utf8Of(folder / "") + "\xE6\xA8\xA1\xE5\x9E\x8B";
  REQUIRE(lamina_model_save(model.get(), (stem + ".json").c_str()) == LAMINA_OK);
  REQUIRE(lamina_model_save(model.get(), (stem + ".weights.h5").c_str()) == LAMINA_OK);
  checkFailure(lamina_model_save(model.get(), (stem + "/no/m.keras").c_str()) != LAMINA_OK, LAMINA_IO_ERROR, stem);

  const std::unique_ptr<lamina_load_options, decltype(&lamina_load_options_free)> options(lamina_load_options_new(),
                                                                                          lamina_load_options_free);
  REQUIRE(lamina_load_options_set_weights(options.get(), (stem + ".weights.h5").c_str()) == LAMINA_OK);
  const SessionHandle session =
      newSession({lamina_model_load_with((stem + ".json").c_str(), options.get()), lamina_model_free});
  fillBuffer(lamina_session_input(session.get(), 0), {2.0F});
  lamina_session_run(session.get());
  CHECK(valuesIn(lamina_session_output(session.get(), 0)) == std::vector{6.5F});
}

TEST_CASE("for C, a null pointer or a number out of range is an error") {
  const auto checkNull = [](bool hasFailed, std::string_view name) {
    checkFailure(hasFailed, LAMINA_VALUE_ERROR, std::string(name) + " cannot be NULL");
    lamina_model_load_bytes("junk", 4);  // so that the next check does not see this message
  };
  checkNull(lamina_model_load(nullptr) == nullptr, "path");
  checkNull(lamina_model_load_bytes(nullptr, 4) == nullptr, "content");
  checkNull(lamina_model_save(nullptr, "m.keras") != LAMINA_OK, "model");
  checkNull(lamina_model_input_count(nullptr) == 0, "model");
  checkNull(lamina_model_output_count(nullptr) == 0, "model");
  checkNull(lamina_model_input_name(nullptr, 0) == nullptr, "model");
  checkNull(lamina_model_output_name(nullptr, 0) == nullptr, "model");
  checkNull(lamina_model_input_type(nullptr, 0).dtype == 0, "model");
  checkNull(lamina_model_output_type(nullptr, 0).dtype == 0, "model");
  checkNull(lamina_load_options_set_weights(nullptr, "w") != LAMINA_OK, "options");
  checkNull(lamina_load_options_define(nullptr, "n", 1) != LAMINA_OK, "options");
  for (const auto set : {lamina_session_options_set_threads, lamina_session_options_set_stateful,
                         lamina_session_options_set_precision, lamina_session_options_set_device}) {
    checkNull(set(nullptr, 1) != LAMINA_OK, "options");
  }
  checkNull(lamina_session_new(nullptr, nullptr) == nullptr, "model");
  checkNull(lamina_session_copy(nullptr) == nullptr, "session");
  checkNull(lamina_session_input(nullptr, 0).dtype == 0, "session");
  checkNull(lamina_session_output(nullptr, 0).dtype == 0, "session");
  checkNull(lamina_session_set_text(nullptr, 0, 0, "", 0) != LAMINA_OK, "session");
  checkNull(lamina_session_output_text(nullptr, 0, 0, nullptr) == nullptr, "session");
  checkNull(lamina_session_run(nullptr) != LAMINA_OK, "session");
  checkNull(lamina_session_run_first(nullptr, 1) != LAMINA_OK, "session");
  checkNull(lamina_session_reset_states(nullptr) != LAMINA_OK, "session");
  lamina_model_free(nullptr);
  lamina_session_free(nullptr);

  const OptionsHandle options = newOptions();
  const auto checkRange = [](lamina_status status, std::string_view name) {
    checkFailure(status == LAMINA_VALUE_ERROR, LAMINA_VALUE_ERROR, std::string(name) + " must be");
  };
  checkNull(lamina_session_options_set_input_shape(options.get(), 0, nullptr, 1) != LAMINA_OK, "shape");
  checkRange(lamina_session_options_set_input_shape(options.get(), 0, Sizes(9, 1).data(), 9), "rank");
  checkRange(lamina_session_options_set_input_shape(options.get(), 0, Sizes{1, -1}.data(), 2), "size");
  checkRange(lamina_session_options_set_batch_size(options.get(), 0), "batch size");
  checkRange(lamina_session_options_set_threads(options.get(), -1), "threads");
  checkRange(lamina_session_options_set_fewest_samples(options.get(), 0), "samples");
  checkRange(lamina_session_options_set_precision(options.get(), 3), "precision");
  checkRange(lamina_session_options_set_device(options.get(), -1), "device");

  const ModelHandle model = throughFile(runningSum());
  checkFailure(lamina_model_input_name(model.get(), 1) == nullptr, LAMINA_VALUE_ERROR, "no input 1");
  checkFailure(lamina_model_output_type(model.get(), 1).rank == 0, LAMINA_VALUE_ERROR, "no output 1");
  lamina_session_options_set_input_shape(options.get(), 0, Sizes{1, 2, 1}.data(), 3);
  const SessionHandle session = newSession(model, options.get());
  checkFailure(lamina_session_input(session.get(), 1).data == nullptr, LAMINA_VALUE_ERROR, "no input 1");
  checkFailure(lamina_session_set_text(session.get(), 0, 0, "a", 1) != LAMINA_OK, LAMINA_VALUE_ERROR, "holds float32");
  lamina_session_options_set_precision(options.get(), LAMINA_PRECISION_INT8);
  checkFailure(lamina_session_new(model.get(), options.get()) == nullptr, LAMINA_VALUE_ERROR, "calibrat");
}

TEST_CASE("a very long message is cut between two characters") {
  std::string path = "a";
  for (int letter = 0; letter < 4000; ++letter) path += "模";
  REQUIRE(lamina_model_load(path.c_str()) == nullptr);
  CHECK(lamina_last_error() == path.substr(0, 8191));
  REQUIRE(lamina_model_load(path.c_str() + 1) == nullptr);
  CHECK(lamina_last_error() == path.substr(1, 8190));
}

TEST_CASE("each thread has its own latest error") {
  checkFailure(lamina_model_load("absent.keras") == nullptr, LAMINA_IO_ERROR, "absent.keras");
  std::string before;
  lamina_status after = LAMINA_OK;
  std::thread([&] {
    before = lamina_last_error();
    lamina_model_load_bytes("junk", 4);
    after = lamina_last_status();
  }).join();
  CHECK(before.empty());
  CHECK(after == LAMINA_FORMAT_ERROR);
  CHECK_MENTIONS(lamina_last_error(), "absent.keras");
  CHECK(lamina_version() == version());
}

}  // namespace
}  // namespace lamina::test

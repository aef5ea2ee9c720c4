#include "support/support.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace {

std::atomic<long> allocations;
std::atomic<long> live;
std::atomic<long> mostLive;

void* allocate(std::size_t bytes) {
  ++allocations;
  mostLive = std::max(mostLive.load(), ++live);
  return std::malloc(std::max<std::size_t>(bytes, 1));
}

void release(void* memory) {
  live -= memory != nullptr ? 1 : 0;
  std::free(memory);
}

}  // namespace

// The other forms of `new` call these, or else fill buffers that are made once.
void* operator new(std::size_t bytes) {
  void* memory = allocate(bytes);
  return memory != nullptr ? memory : throw std::bad_alloc();
}
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept { return allocate(bytes); }
void operator delete(void* memory) noexcept { release(memory); }
void operator delete(void* memory, std::size_t) noexcept { release(memory); }

namespace lamina::test {
namespace {

Model twoWays() {
  const Symbol ids = Input({2}, {.dtype = DType::Int32, .name = "ids"});
  const Symbol shift = Input({None}, {.name = "shift"});
  return {{ids, shift}, {Add({.name = "sum"})({ids, shift}), ids}};
}

TEST_CASE("a Session's buffers are found by position or by name, and keep their inputs") {
  Session session(twoWays(), {.inputShapes = {Shape{1, 2}, Shape{1, 1}}});
  session.input<std::int32_t>("ids")[1] = 5;
  session.input(1)[0] = 0.5F;
  session.run();
  session.run();
  CHECK(std::ranges::equal(session.output("sum"), std::vector{0.5F, 5.5F}));
  CHECK(session.output<std::int32_t>(1)[1] == 5);
  CHECK(session.outputType(0) == TensorType{{1, 2}});

  CHECK_REFUSES(ValueError, "holds int32, not float32", session.input("ids"));
  CHECK_REFUSES(ValueError, "shift", session.input("shaft"));
  CHECK_REFUSES(ValueError, "no output 2", session.output(2));
  CHECK_REFUSES(ShapeError, "'shift' has the shape (1, None)", Session{twoWays()});
  CHECK_REFUSES(ShapeError, "2 inputs", Session(twoWays(), {.inputShapes = {Shape{1, 2}}}));
}

TEST_CASE("tensors go in and out of a Session, if they fit") {
  Session session(twoWays(), {.inputShapes = {Shape{1, 2}, Shape{1, 1}}});
  session.setInput("ids", Tensor({2}, {3, 4}));
  session.setInput(1, Tensor({1, 1}, {0.5F}));
  session.run();
  const Tensor sum = session.outputTensor("sum");
  session.setInput(1, Tensor::zeros({1}));
  session.run();
  CHECK_CLOSE(sum, Tensor({1, 2}, {3.5F, 4.5F}));
  CHECK_CLOSE(session.outputTensor(1), Tensor::of<std::int32_t>({1, 2}, {3, 4}));
  CHECK_REFUSES(ShapeError, "'ids' has the shape (1, 2), but got (2, 1)", session.setInput(0, ramp({2, 1})));
  CHECK_REFUSES(ValueError, "holds float32, not string", session.setInput(1, Tensor::of<std::string>({1}, {"1"})));

  const Symbol text = Input({1}, {.dtype = DType::String});
  Session echo(Model(text, text));
  echo.setInput(0, Tensor::of<std::string>({1}, {"word"}));
  echo.run();
  CHECK(echo.outputTensor(0).toVector<std::string>() == std::vector<std::string>{"word"});
}

TEST_CASE("a copy has its own buffers, and outlives the model") {
  Session first(Sequential({1}).add(Dense(1, {.kernelInitializer = initializers::Constant(3)})));
  first.input(0)[0] = 1;
  Session second = first;
  first.input(0)[0] = 2;
  first.run();
  second.run();
  CHECK(first.output(0)[0] == 6);
  CHECK(second.output(0)[0] == 3);
}

TEST_CASE("a profile is a run, and counts each layer's work") {
  const Symbol x = Input({5, 3});
  const Symbol states = LSTM(4, {.name = "memory"})(Conv1D(6, 2, {.name = "filter"})(x));
  const Model model(x, Softmax({.name = "shares"})(Dense(7, {.name = "head"})(states)));
  Session session(model);
  const Tensor input = noise({1, 5, 3});
  std::ranges::copy(input.values(), session.input(0).begin());
  const std::vector<LayerProfile> profile = session.profile();
  CHECK_CLOSE(Tensor({1, 7}, {session.output(0).begin(), session.output(0).end()}), model.predict(input));

  REQUIRE(profile.size() == 4);
  CHECK(profile[0].layer == "layer 'filter' (Conv1D)");
  CHECK(profile[0].flops == 2 * 4 * 6 * (2 * 3));
  CHECK(profile[1].flops == 2 * 4 * 16 * (6 + 4));
  CHECK(profile[2].flops == 2 * 4 * 7);
  CHECK(profile[3].kernels == std::vector<std::string>{"softmax"});
}

TEST_CASE("running a large image in bands and tiles allocates nothing") {
  const Symbol x = Input({96, 96, 3});
  const Symbol wide = DepthwiseConv2D(3, {.activation = "silu"})(Conv2D(32, 1)(x));
  Session session(Model(x, Conv2D(32, 3)(wide)), {.threads = 1});
  const long before = allocations;
  session.run();
  CHECK(allocations == before);
  CHECK(session.profile().size() == 2);
}

TEST_CASE("a new token allocates nothing") {
  const Model model = loadModel(sourcePath("tests/fixtures/hub/llama3.keras"));
  std::vector<long> counts;
  counts.reserve(100);
  const auto note = [&](const hub::GeneratedToken& /*token*/) {
    counts.push_back(allocations);
    return true;
  };
  hub::generate(model, {"raft", "otter"},
                {.maxLength = 40,
                 .sampler = hub::Sampler::TopP,
                 .p = 1,
                 .stopTokenIds = std::vector<std::int32_t>(),
                 .onToken = note,
                 .threads = 1});
  REQUIRE(counts.size() > 60);
  CHECK(counts.front() == counts.back());
}

TEST_CASE("running allocates nothing") {
  const Symbol image = Input({9, 9, 3});
  Symbol x = Conv2D(8, 3, {.padding = Padding::Same, .activation = "gelu"})(ReflectionPadding({1, 0}, {1, 0})(image));
  x = SeparableConv2D(4, 2, {.depthMultiplier = 2})(AveragePooling2D(2, {.padding = Padding::Same})(x));
  x = UpSampling2D(2,
                   {.interpolation = Interpolation::Bicubic})(Conv2DTranspose(2, 3, {.strides = 2})(MaxPooling2D()(x)));
  x = Dropout(0.5F)(Reshape({-1, 5})(Concatenate()({x, PReLU()(x)})), {.training = true});
  x = Activation("sparsemax")(Dot(1)({x, Permute({1, 2})(x)}));
  x = Bidirectional(LSTM(4, {.returnSequences = true, .stateful = true}))(MultiHeadAttention(2, 2)({x, x}));
  Session session(Model(image, Dense(3, {.activation = "softmax"})(GlobalAveragePooling1D()(x))), {.threads = 1});

  const long before = allocations;
  session.input(0)[0] = 1;
  session.run();
  const float probability = session.output(0)[0];
  const long after = allocations;
  CHECK(before > 0);
  CHECK(after == before);
  CHECK(probability > 0);
}

TEST_CASE("adapting holds the tokens of one line at a time") {
  const Tensor text = Tensor::of<std::string>({10'000}, std::vector<std::string>(10'000, "a b c d a"));
  TextVectorization tokens;
  const long before = mostLive = live.load();
  tokens.adapt(text);
  CHECK(mostLive > before);
  CHECK(mostLive - before < 100);
}

}  // namespace
}  // namespace lamina::test

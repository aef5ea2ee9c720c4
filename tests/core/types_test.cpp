#include "core/fail.hpp"
#include "support/support.hpp"

#include <array>

namespace lamina::test {
namespace {

TEST_CASE("None spreads through arithmetic, and overflow is refused") {
  CHECK((Dim(7) + 1) * 3 / 5 - 6 == -2);
  CHECK(None * 2 + 1 == None);
  CHECK(None.isCompatibleWith(3));
  CHECK_FALSE(Dim(2).isCompatibleWith(3));
  CHECK_REFUSES(ShapeError, "too large", Shape{1LL << 40U, 1LL << 40U}.product());
  CHECK_REFUSES(ShapeError, "None", None.value());
}

TEST_CASE("shapes") {
  const Shape shape{None, 3, 4};
  CHECK(shape.toString() == "(None, 3, 4)");
  CHECK(Shape{5}.toString() == "(5,)");
  CHECK(shape[-1] == 4);
  CHECK(shape.slice(1).elementCount() == 12);
  CHECK(shape.slice(0, -1) + Shape{9} == shape.with(2, 9));
  CHECK(shape.isCompatibleWith({2, None, 4}));
  CHECK_FALSE(shape.isCompatibleWith({None, 3}));
  CHECK_REFUSES(ShapeError, "no axis 3", shape[3]);
  CHECK_REFUSES(ShapeError, "limited to 8", shape + shape + shape);
}

TEST_CASE("a tensor holds exactly its shape's values, of one type") {
  CHECK(Tensor::of<bool>({2}, {true, false}).toVector<bool>() == std::vector{true, false});
  CHECK(Tensor::of<std::string>({1, 1}, {"word"}).values<std::string>()[0] == "word");
  CHECK(Tensor().values().empty());
  CHECK_REFUSES(ShapeError, "needs 6 values, but got 2", Tensor({2, 3}, {1, 2}));
  CHECK_REFUSES(ShapeError, "negative", Tensor({-1, -2}, {1, 2}));
  CHECK_REFUSES(ShapeError, "must be known", Tensor({None}, {1}));
  CHECK_REFUSES(ValueError, "holds float32, not int32", ramp({2}).values<std::int32_t>());
}

TEST_CASE("a tensor prints, and a large one only its ends") {
  CHECK((ramp({2, 2}) / 2).toString() == "float32 (2, 2) [[0.5, 1], [1.5, 2]]");
  CHECK(ramp({1, 200}).toString() == "float32 (1, 200) [[1, 2, 3, ..., 198, 199, 200]]");
  CHECK(Tensor::of<bool>({}, {true}).toString() == "bool () true");
  CHECK(Tensor::of<std::string>({1}, {"a\n"}).toString() == "string (1,) ['a\\n']");
  CHECK(Tensor().toString() == "float32 (0,)");
}

TEST_CASE("a tensor can wrap a buffer") {
  std::array buffer{1.0F, 2.0F};
  const Tensor view = Tensor::wrap({2}, buffer);
  buffer[1] = 5;
  CHECK_CLOSE(view * 2, Tensor({2}, {2, 10}));
}

TEST_CASE("nothing over the memory budget is allocated") {
  CHECK_REFUSES(ValueError, "memory limit", Tensor::zeros({1LL << 50U}));
  setMemoryBudget(1000);
  CHECK_REFUSES(ValueError, "4000 bytes", ops::repeat(ramp({10}), 100, 0));
  setMemoryBudget(0);
  CHECK(ops::repeat(ramp({10}), 100, 0).shape() == Shape{1000});
}

TEST_CASE("a config converts what it can, and names the key otherwise") {
  const Config config{
      {"units", 32.0}, {"rate", 0.1F}, {"sizes", std::vector{1, 2}}, {"seed", nullptr}, {"shape", Shape{None, 2}}};
  CHECK(config.get<int>("units") == 32);
  CHECK(config.get<double>("rate") == 0.1);
  CHECK(config.get<std::vector<int>>("sizes") == std::vector{1, 2});
  CHECK(config.get<Shape>("shape") == Shape{None, 2});
  CHECK(config.get("seed", 7) == 7);
  CHECK_FALSE(config.get<std::optional<int>>("seed").has_value());
  CHECK_REFUSES(ValueError, "rate: expected an integer, but got 0.1", config.get<int>("rate"));
  CHECK_REFUSES(ValueError, "'filters' is missing", config.get<int>("filters"));
  CHECK_REFUSES(ValueError, "too large", ConfigValue(1LL << 40U).as<int>());
  CHECK_REFUSES(ValueError, "twice", Config{{"a", 1}, {"a", 2}});
  CHECK(Config{{"a", 1}, {"b", 2.0}} == Config{{"b", 2}, {"a", 1}});
}

TEST_CASE("text from a file cannot steer a terminal") {
  CHECK(detail::quote("a\x1b[2J\n") == R"('a\x1b[2J\n')");
  CHECK(detail::quote("größe") == "'größe'");
}

}  // namespace
}  // namespace lamina::test

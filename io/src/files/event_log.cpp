#include "files/event_log.hpp"

#include "files/crc32c.hpp"

#include <protozero/pbf_writer.hpp>

#include <chrono>
#include <functional>

namespace lamina::detail {
namespace {

template <class Unsigned>
std::string littleEndian(Unsigned value) {
  std::string bytes;
  for (; bytes.size() < sizeof value; value >>= 8U) bytes += static_cast<char>(value & 0xFFU);
  return bytes;
}

// The numbers of the fields of Event, Summary and Summary.Value.
constexpr int wallTimeField = 1;
constexpr int stepField = 2;
constexpr int fileVersionField = 3;
constexpr int summaryField = 5;
constexpr int valueField = 1;
constexpr int tagField = 1;
constexpr int simpleValueField = 2;

std::string eventRecord(const std::function<void(protozero::pbf_writer&)>& fill) {
  std::string event;
  protozero::pbf_writer fields(event);
  fields.add_double(wallTimeField,
                    std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count());
  fill(fields);
  const std::string length = littleEndian<std::uint64_t>(event.size());
  return length + littleEndian(Crc32c().add(length).masked()) + event + littleEndian(Crc32c().add(event).masked());
}

}  // namespace

std::string eventLogHeader() {
  return eventRecord([](protozero::pbf_writer& event) { event.add_string(fileVersionField, "brain.Event:2"); });
}

std::string scalarEvent(std::int64_t step, const std::map<std::string, double>& values) {
  return eventRecord([&](protozero::pbf_writer& event) {
    event.add_int64(stepField, step);
    protozero::pbf_writer summary(event, summaryField);
    for (const auto& [tag, number] : values) {
      protozero::pbf_writer value(summary, valueField);
      value.add_string(tagField, tag);
      value.add_float(simpleValueField, static_cast<float>(number));
    }
  });
}

}  // namespace lamina::detail

#include "files/protobuf.hpp"

#include "core/fail.hpp"
#include "files/elements.hpp"

#include <protozero/pbf_reader.hpp>

namespace lamina::detail {
namespace {

using protozero::pbf_wire_type;

[[noreturn]] void refuseDamagedMessage() { throw FormatError("its protocol buffer is damaged or incomplete"); }

/// `visit` reads each value of the field.
template <class Visit>
void forEachValue(std::string_view bytes, int field, const Visit& visit) try {
  for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next(field);) visit(reader);
} catch (const protozero::exception&) {
  refuseDamagedMessage();
}

std::string_view takeView(protozero::pbf_reader& reader) {
  if (!reader.has_wire_type(pbf_wire_type::length_delimited)) refuseDamagedMessage();
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

}  // namespace

std::uint64_t takeVarint(std::string_view& bytes) try {
  const char* next = bytes.data();
  const std::uint64_t number = protozero::decode_varint(&next, next + bytes.size());
  bytes.remove_prefix(next - bytes.data());
  return number;
} catch (const protozero::exception&) {
  refuseDamagedMessage();
}

bool Message::has(int field) const {
  bool isThere = false;
  forEachValue(bytes_, field, [&](protozero::pbf_reader& reader) {
    isThere = true;
    reader.skip();
  });
  return isThere;
}

std::vector<std::string_view> Message::texts(int field) const {
  std::vector<std::string_view> all;
  forEachValue(bytes_, field, [&](protozero::pbf_reader& reader) { all.push_back(takeView(reader)); });
  return all;
}

std::vector<Message> Message::messages(int field) const {
  const std::vector<std::string_view> all = texts(field);
  return {all.begin(), all.end()};
}

std::vector<std::int64_t> Message::integers(int field) const {
  std::vector<std::int64_t> all;
  forEachValue(bytes_, field, [&](protozero::pbf_reader& reader) {
    if (reader.has_wire_type(pbf_wire_type::varint)) return all.push_back(reader.get_int64());
    for (std::string_view packed = takeView(reader); !packed.empty();)
      all.push_back(static_cast<std::int64_t>(takeVarint(packed)));
  });
  return all;
}

template <class Number>
std::vector<Number> Message::allFixed(int field) const {
  std::vector<Number> all;
  forEachValue(bytes_, field, [&](protozero::pbf_reader& reader) {
    const protozero::data_view rest = reader.data();
    std::string_view packed(rest.data(), sizeof(Number));
    if (reader.has_wire_type(sizeof(Number) == 4 ? pbf_wire_type::fixed32 : pbf_wire_type::fixed64)) {
      reader.skip();
    } else {
      packed = takeView(reader);
    }
    for (; packed.size() >= sizeof(Number); packed.remove_prefix(sizeof(Number)))
      all.push_back(fromBytes<Number>(packed));
  });
  return all;
}

template std::vector<float> Message::allFixed(int) const;
template std::vector<double> Message::allFixed(int) const;
template std::vector<std::uint32_t> Message::allFixed(int) const;

std::map<std::string_view, std::string_view> Message::map(int field) const {
  std::map<std::string_view, std::string_view> entries;
  for (const Message& entry : messages(field)) entries[entry.text(1)] = entry.text(2);
  return entries;
}

}  // namespace lamina::detail

// The input is a checkpoint's index and its shard. The index gets the checksums that it should have.
#include "files/crc32c.hpp"
#include "files/protobuf.hpp"
#include "harness.hpp"

#include <cstring>

namespace {

using lamina::detail::takeVarint;

/// Gives the block that is at that `place`.
std::string repairBlock(std::string& index, std::string_view place) {
  const std::uint64_t offset = takeVarint(place);
  const std::uint64_t size = takeVarint(place);
  if (offset > index.size() || size > index.size() || offset + size + 5 > index.size()) return "";
  const std::uint32_t checksum =
      lamina::detail::Crc32c().add(std::string_view(index).substr(offset, size + 1)).masked();
  std::memcpy(&index[offset + size + 1], &checksum, sizeof checksum);
  return index.substr(offset, size);
}

void repair(std::string& index) {
  const std::string footer = index.substr(index.size() - std::min<std::size_t>(index.size(), 48));
  std::string_view rest = footer;
  takeVarint(rest), takeVarint(rest);
  const std::string places = repairBlock(index, rest);
  rest = places;
  takeVarint(rest);
  const std::uint64_t keySize = takeVarint(rest);
  takeVarint(rest);
  repairBlock(index, rest.substr(std::min<std::uint64_t>(keySize, rest.size())));
}

}  // namespace

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace lamina;
  std::vector<std::string> parts = fuzz::partsOf({data, size}, 3);
  const fuzz::Folder folder;
  fuzz::attempt([&] { repair(parts[0]); });
  const std::filesystem::path index = folder.write("run.index", parts[0]);
  folder.write("run.data-00000-of-00001", parts[1]);
  return fuzz::attempt([&] {
    summarize(index);
    modelFromJson(parts[2], {.weights = index});
  });
}

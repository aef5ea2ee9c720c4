#ifdef _WIN32

#include "base/system/windows.hpp"
#include "core/open_file.hpp"
#include "core/system.hpp"

#include <winternl.h>

#include <algorithm>

namespace lamina::detail {
namespace {

constexpr DWORD anyUse = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

std::int64_t fromHalves(DWORD high, DWORD low) { return static_cast<std::int64_t>(std::uint64_t{high} << 32U | low); }

std::int64_t sizeIn(const BY_HANDLE_FILE_INFORMATION& facts) {
  return fromHalves(facts.nFileSizeHigh, facts.nFileSizeLow);
}

std::int64_t timeIn(const BY_HANDLE_FILE_INFORMATION& facts) {
  return fromHalves(facts.ftLastWriteTime.dwHighDateTime, facts.ftLastWriteTime.dwLowDateTime);
}

HANDLE openToRead(const std::filesystem::path& path) {
  return CreateFileW(path.c_str(), GENERIC_READ, anyUse, nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr);
}

/// Only the kernel's own call starts from a folder's handle. It knows neither "." nor the forward slash.
HANDLE openToRead(const std::filesystem::path& relative, int folder) {
  std::wstring text = (relative / "").lexically_normal().native();
  text.resize(text == L"." || text.empty() ? 0 : text.size() - 1);
  UNICODE_STRING name{};
  RtlInitUnicodeString(&name, text.c_str());
  OBJECT_ATTRIBUTES attributes{};
  InitializeObjectAttributes(&attributes, &name, OBJ_CASE_INSENSITIVE, handleOf(folder), nullptr);
  IO_STATUS_BLOCK outcome{};
  HANDLE handle = nullptr;
  const NTSTATUS status =
      NtOpenFile(&handle, FILE_GENERIC_READ, &attributes, &outcome, anyUse, FILE_SYNCHRONOUS_IO_NONALERT);
  if (status >= 0) return handle;
  SetLastError(RtlNtStatusToDosError(status));
  return INVALID_HANDLE_VALUE;
}

int descriptorOf(HANDLE handle) { return _open_osfhandle(reinterpret_cast<std::intptr_t>(handle), _O_RDONLY); }

}  // namespace

OpenFile::OpenFile(const std::filesystem::path& path, const OpenFile* folder) {
  const HANDLE handle =
      folder != nullptr && !path.has_root_path() ? openToRead(path, folder->descriptor_) : openToRead(path);
  if (handle == INVALID_HANDLE_VALUE) refuseToRead(latestErrorNumber());
  descriptor_ = descriptorOf(handle);
  if (descriptor_ < 0) {
    CloseHandle(handle);
    refuseToRead(EMFILE);
  }
  if (BY_HANDLE_FILE_INFORMATION facts{};
      GetFileType(handle) == FILE_TYPE_DISK && GetFileInformationByHandle(handle, &facts)) {
    isFolder_ = (facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
    isRegular_ = !isFolder_;
    size_ = sizeIn(facts);
    modified_ = timeIn(facts);
  }
}

OpenFile::~OpenFile() { _close(descriptor_); }

bool OpenFile::contains(const std::string& name) const {
  const HANDLE handle = openToRead(pathFromUtf8(name), descriptor_);
  return handle != INVALID_HANDLE_VALUE ? CloseHandle(handle) != 0 : GetLastError() == ERROR_ACCESS_DENIED;
}

void OpenFile::read(std::int64_t offset, std::span<char> bytes) const {
  while (!bytes.empty()) {
    OVERLAPPED place{};
    place.Offset = static_cast<DWORD>(offset);
    place.OffsetHigh = static_cast<DWORD>(offset >> 32U);
    const auto wanted = static_cast<DWORD>(std::min<std::size_t>(bytes.size(), 1U << 30U));
    DWORD count = 0;
    if (!ReadFile(handleOf(descriptor_), bytes.data(), wanted, &count, &place)) refuseToRead(latestErrorNumber());
    if (count == 0) refuseToRead(EIO);
    offset += count;
    bytes = bytes.subspan(count);
  }
}

// Opened anew, since a copy of the handle would share its position, which `read` moves here.
std::FILE* OpenFile::stream() const {
  const HANDLE handle = ReOpenFile(handleOf(descriptor_), GENERIC_READ, anyUse, 0);
  if (handle == INVALID_HANDLE_VALUE) refuseToRead(latestErrorNumber());
  const int copy = descriptorOf(handle);
  if (std::FILE* const file = copy >= 0 ? _fdopen(copy, "rb") : nullptr) return file;
  copy >= 0 ? _close(copy) : CloseHandle(handle);
  refuseToRead(EMFILE);
}

bool OpenFile::hasChanged() const {
  BY_HANDLE_FILE_INFORMATION facts{};
  return isRegular_ && GetFileInformationByHandle(handleOf(descriptor_), &facts) &&
         (sizeIn(facts) != size_ || timeIn(facts) != modified_);
}

}  // namespace lamina::detail

#endif

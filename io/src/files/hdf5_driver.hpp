#pragma once

#include "files/hdf5_handle.hpp"
#include "files/patchwork.hpp"
#include "files/source.hpp"

namespace lamina::detail::hdf5 {

/// Has the library read a Source, where its own drivers would open the path again. The `source` must outlive the file.
Handle openSource(const Source& source);

/// Has it write a new file into `image`, likewise, which is whole once the file is closed.
Handle createIn(Patchwork& image);

}  // namespace lamina::detail::hdf5

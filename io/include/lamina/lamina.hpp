// All of lamina.
#pragma once

#include <lamina/io/callbacks.hpp>
#include <lamina/io/datasets.hpp>
#include <lamina/io/image.hpp>
#include <lamina/io/inputs.hpp>
#include <lamina/io/inspect.hpp>
#include <lamina/io/load.hpp>
#include <lamina/io/npy.hpp>
#include <lamina/io/save.hpp>
#include <lamina/io/table.hpp>
#include <lamina/models.hpp>

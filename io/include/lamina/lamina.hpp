// All of lamina.
#pragma once

#include <lamina/core/config.hpp>
#include <lamina/core/device.hpp>
#include <lamina/core/error.hpp>
#include <lamina/core/gradients.hpp>
#include <lamina/core/ops.hpp>
#include <lamina/core/settings.hpp>
#include <lamina/core/tensor.hpp>
#include <lamina/io/callbacks.hpp>
#include <lamina/io/datasets.hpp>
#include <lamina/io/image.hpp>
#include <lamina/io/inputs.hpp>
#include <lamina/io/inspect.hpp>
#include <lamina/io/load.hpp>
#include <lamina/io/npy.hpp>
#include <lamina/io/save.hpp>
#include <lamina/io/table.hpp>
#include <lamina/layers.hpp>
#include <lamina/models/diff.hpp>
#include <lamina/models/model.hpp>
#include <lamina/models/outputs.hpp>
#include <lamina/models/sequential.hpp>
#include <lamina/models/session.hpp>
#include <lamina/models/sizes.hpp>
#include <lamina/models/summary.hpp>
#include <lamina/models/train_step.hpp>

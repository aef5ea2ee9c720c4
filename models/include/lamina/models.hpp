// All of lamina that needs no files, which is what the CMake target lamina::models has.
#pragma once

#include <lamina/core/config.hpp>
#include <lamina/core/device.hpp>
#include <lamina/core/error.hpp>
#include <lamina/core/gradients.hpp>
#include <lamina/core/ops.hpp>
#include <lamina/core/settings.hpp>
#include <lamina/core/tensor.hpp>
#include <lamina/layers.hpp>
#include <lamina/models/calibration.hpp>
#include <lamina/models/diff.hpp>
#include <lamina/models/hub.hpp>
#include <lamina/models/model.hpp>
#include <lamina/models/outputs.hpp>
#include <lamina/models/sequential.hpp>
#include <lamina/models/session.hpp>
#include <lamina/models/sizes.hpp>
#include <lamina/models/summary.hpp>
#include <lamina/models/train_step.hpp>

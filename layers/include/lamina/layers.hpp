// Every layer.
#pragma once

#include <lamina/layers/activations.hpp>
#include <lamina/layers/applications.hpp>
#include <lamina/layers/attention.hpp>
#include <lamina/layers/audio.hpp>
#include <lamina/layers/augmentation.hpp>
#include <lamina/layers/categories.hpp>
#include <lamina/layers/convolution.hpp>
#include <lamina/layers/core.hpp>
#include <lamina/layers/embedding.hpp>
#include <lamina/layers/hub/llama.hpp>
#include <lamina/layers/hub/positions.hpp>
#include <lamina/layers/hub/transformer.hpp>
#include <lamina/layers/hub/vit.hpp>
#include <lamina/layers/images.hpp>
#include <lamina/layers/lambda.hpp>
#include <lamina/layers/legacy.hpp>
#include <lamina/layers/merging.hpp>
#include <lamina/layers/normalization.hpp>
#include <lamina/layers/padding.hpp>
#include <lamina/layers/pooling.hpp>
#include <lamina/layers/preprocessing.hpp>
#include <lamina/layers/recurrent.hpp>
#include <lamina/layers/regularization.hpp>
#include <lamina/layers/reshaping.hpp>
#include <lamina/layers/text.hpp>

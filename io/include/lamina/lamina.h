/* lamina for C, and for any language that can call C. Later releases only add to this, so a program that was built
 * against one runs with any later shared library.
 *
 * A call that fails gives a status other than LAMINA_OK, or else NULL, 0 or a struct of zeros. A null pointer or an
 * index out of range is such a failure. All text, paths included, is UTF-8. */
#ifndef LAMINA_LAMINA_H
#define LAMINA_LAMINA_H

#include <lamina/core/public.h>

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
LAMINA_BEGIN_PUBLIC
/* NOLINTBEGIN(readability-identifier-naming, modernize-use-using) */

/** Such as "0.1.0". */
const char* lamina_version(void);

/* Errors */

typedef int32_t lamina_status;
enum {
  LAMINA_OK = 0,
  LAMINA_VALUE_ERROR = 1,  /**< An argument makes no sense, or is past a limit */
  LAMINA_SHAPE_ERROR = 2,  /**< Shapes do not fit the model */
  LAMINA_FORMAT_ERROR = 3, /**< A file is damaged, or holds something that lamina does not support */
  LAMINA_IO_ERROR = 4,     /**< A file could not be read or written */
  LAMINA_MEMORY_ERROR = 5,
  LAMINA_OTHER_ERROR = 6
};

/** The message of this thread's latest failure, or "" if it has had none. It lasts until the thread's next one. */
const char* lamina_last_error(void);
/** The status of that failure. */
lamina_status lamina_last_status(void);

/* Arrays */

typedef int32_t lamina_dtype;
enum {
  LAMINA_FLOAT32 = 1,
  LAMINA_INT32 = 2,
  LAMINA_INT64 = 3,
  LAMINA_BOOL = 4, /**< A byte, which must be 0 or 1 */
  LAMINA_STRING = 5
};

enum { LAMINA_MAX_RANK = 8, LAMINA_UNKNOWN_SIZE = -1 };

/** What a model takes or gives. The batch axis is the first. */
typedef struct lamina_type {
  lamina_dtype dtype;
  int32_t rank;
  int64_t shape[LAMINA_MAX_RANK]; /**< LAMINA_UNKNOWN_SIZE where any size will do */
} lamina_type;

/** A session's own memory, in row-major order. It stays where it is until the session is freed. */
typedef struct lamina_buffer {
  void* data;  /**< NULL for LAMINA_STRING, which has functions of its own */
  size_t size; /**< In elements */
  lamina_dtype dtype;
  int32_t rank;
  int64_t shape[LAMINA_MAX_RANK];
} lamina_buffer;

/* Models. Many threads may use one at once. Each of the functions that free something also takes NULL. */

typedef struct lamina_model lamina_model;
typedef struct lamina_load_options lamina_load_options;

lamina_load_options* lamina_load_options_new(void);
void lamina_load_options_free(lamina_load_options* options);
/** A file to take the weights from, in place of any that come with the model. */
lamina_status lamina_load_options_set_weights(lamina_load_options* options, const char* path);
/** Gives a Lambda's code a number that its file lacks. */
lamina_status lamina_load_options_define(lamina_load_options* options, const char* name, double value);

/** Opens any file or folder that Keras saved. Nothing in it is run. */
lamina_model* lamina_model_load(const char* path);
/** The same from a file's content, which is not needed afterwards. */
lamina_model* lamina_model_load_bytes(const void* content, size_t size);
/** Those two with options, which may be NULL. */
lamina_model* lamina_model_load_with(const char* path, const lamina_load_options* options);
lamina_model* lamina_model_load_bytes_with(const void* content, size_t size, const lamina_load_options* options);
void lamina_model_free(lamina_model* model);

/** In the format that the name ends with: .keras, .h5, .json or .weights.h5. An old file survives any failure. */
lamina_status lamina_model_save(const lamina_model* model, const char* path);

size_t lamina_model_input_count(const lamina_model* model);
size_t lamina_model_output_count(const lamina_model* model);
/** A name lasts as long as the model. */
const char* lamina_model_input_name(const lamina_model* model, size_t index);
const char* lamina_model_output_name(const lamina_model* model, size_t index);
lamina_type lamina_model_input_type(const lamina_model* model, size_t index);
lamina_type lamina_model_output_type(const lamina_model* model, size_t index);

/* Sessions. One is a model compiled for fixed shapes, with its own buffers, for one thread at a time. Write the inputs,
 * run it, and read the outputs. */

typedef struct lamina_session lamina_session;
typedef struct lamina_session_options lamina_session_options;

typedef int32_t lamina_precision;
enum { LAMINA_PRECISION_FLOAT32 = 0, LAMINA_PRECISION_BFLOAT16 = 1, LAMINA_PRECISION_INT8 = 2 };

typedef int32_t lamina_device;
enum { LAMINA_DEVICE_CPU = 0, LAMINA_DEVICE_CUDA = 1 };

lamina_session_options* lamina_session_options_new(void);
void lamina_session_options_free(lamina_session_options* options);
/** For the inputs that are given no shape. By default it is the model's own, or else 1. */
lamina_status lamina_session_options_set_batch_size(lamina_session_options* options, int64_t samples);
/** With the batch axis. An input needs this if the model leaves another of its sizes open. */
lamina_status lamina_session_options_set_input_shape(lamina_session_options* options, size_t index,
                                                     const int64_t* shape, int32_t rank);
/** The default, 0, means one for each core. With 1, a run neither allocates nor locks, except for text. */
lamina_status lamina_session_options_set_threads(lamina_session_options* options, int32_t threads);
/** Unless it is 0, every recurrent layer keeps its state from run to run, so a sequence can arrive in pieces. */
lamina_status lamina_session_options_set_stateful(lamina_session_options* options, int32_t stateful);
/** Lets lamina_session_run_first take any number of samples from this one up. */
lamina_status lamina_session_options_set_fewest_samples(lamina_session_options* options, int64_t samples);
lamina_status lamina_session_options_set_precision(lamina_session_options* options, lamina_precision precision);
lamina_status lamina_session_options_set_device(lamina_session_options* options, lamina_device device);

/** The options may be NULL. A session needs neither them nor the model afterwards. */
lamina_session* lamina_session_new(const lamina_model* model, const lamina_session_options* options);
/** A copy shares the weights, and has its own buffers and states, which start as the other's are now. */
lamina_session* lamina_session_copy(const lamina_session* session);
void lamina_session_free(lamina_session* session);

/** It starts as zeros, and a run leaves it as it is. */
lamina_buffer lamina_session_input(lamina_session* session, size_t index);
/** Only to be read. The next run overwrites it. */
lamina_buffer lamina_session_output(const lamina_session* session, size_t index);

/** Copies `length` bytes into one element of an input of strings. */
lamina_status lamina_session_set_text(lamina_session* session, size_t index, size_t element, const char* text,
                                      size_t length);
/** One element of an output of strings, with a NUL after it. It lasts until the next run. `length` may be NULL. */
const char* lamina_session_output_text(const lamina_session* session, size_t index, size_t element, size_t* length);

lamina_status lamina_session_run(lamina_session* session);
/** Runs just so many samples from the start of the buffers, and leaves the others' outputs and states as they are. */
lamina_status lamina_session_run_first(lamina_session* session, int64_t samples);
/** Sets the recurrent layers' states back to zeros. */
lamina_status lamina_session_reset_states(lamina_session* session);

/* NOLINTEND(readability-identifier-naming, modernize-use-using) */
LAMINA_END_PUBLIC
#ifdef __cplusplus
}
#endif

#endif

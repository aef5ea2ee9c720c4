/* The C API of 0.2.0: each function's type, each constant and each field's place, and a short use of them. */
#include <lamina/lamina.h>

#include <string.h>

/* clang-format off */
#define PIN(name, result, parameters) result (*const pinned_##name) parameters = name
PIN(lamina_version, const char*, (void));
PIN(lamina_last_error, const char*, (void));
PIN(lamina_last_status, lamina_status, (void));
PIN(lamina_load_options_new, lamina_load_options*, (void));
PIN(lamina_load_options_free, void, (lamina_load_options* options));
PIN(lamina_load_options_set_weights, lamina_status, (lamina_load_options* options, const char* path));
PIN(lamina_load_options_define, lamina_status, (lamina_load_options* options, const char* name, double value));
PIN(lamina_model_load, lamina_model*, (const char* path));
PIN(lamina_model_load_bytes, lamina_model*, (const void* content, size_t size));
PIN(lamina_model_load_with, lamina_model*, (const char* path, const lamina_load_options* options));
PIN(lamina_model_load_bytes_with, lamina_model*, (const void* content, size_t size, const lamina_load_options* options));
PIN(lamina_model_free, void, (lamina_model* model));
PIN(lamina_model_save, lamina_status, (const lamina_model* model, const char* path));
PIN(lamina_model_input_count, size_t, (const lamina_model* model));
PIN(lamina_model_output_count, size_t, (const lamina_model* model));
PIN(lamina_model_input_name, const char*, (const lamina_model* model, size_t index));
PIN(lamina_model_output_name, const char*, (const lamina_model* model, size_t index));
PIN(lamina_model_input_type, lamina_type, (const lamina_model* model, size_t index));
PIN(lamina_model_output_type, lamina_type, (const lamina_model* model, size_t index));
PIN(lamina_session_options_new, lamina_session_options*, (void));
PIN(lamina_session_options_free, void, (lamina_session_options* options));
PIN(lamina_session_options_set_batch_size, lamina_status, (lamina_session_options* options, int64_t samples));
PIN(lamina_session_options_set_input_shape, lamina_status, (lamina_session_options* options, size_t index, const int64_t* shape, int32_t rank));
PIN(lamina_session_options_set_threads, lamina_status, (lamina_session_options* options, int32_t threads));
PIN(lamina_session_options_set_stateful, lamina_status, (lamina_session_options* options, int32_t stateful));
PIN(lamina_session_options_set_fewest_samples, lamina_status, (lamina_session_options* options, int64_t samples));
PIN(lamina_session_options_set_precision, lamina_status, (lamina_session_options* options, lamina_precision precision));
PIN(lamina_session_options_set_device, lamina_status, (lamina_session_options* options, lamina_device device));
PIN(lamina_session_new, lamina_session*, (const lamina_model* model, const lamina_session_options* options));
PIN(lamina_session_copy, lamina_session*, (const lamina_session* session));
PIN(lamina_session_free, void, (lamina_session* session));
PIN(lamina_session_input, lamina_buffer, (lamina_session* session, size_t index));
PIN(lamina_session_output, lamina_buffer, (const lamina_session* session, size_t index));
PIN(lamina_session_set_text, lamina_status, (lamina_session* session, size_t index, size_t element, const char* text, size_t length));
PIN(lamina_session_output_text, const char*, (const lamina_session* session, size_t index, size_t element, size_t* length));
PIN(lamina_session_run, lamina_status, (lamina_session* session));
PIN(lamina_session_run_first, lamina_status, (lamina_session* session, int64_t samples));
PIN(lamina_session_reset_states, lamina_status, (lamina_session* session));
/* clang-format on */

static int isLaidOutAsReleased(void) {
  return LAMINA_OK == 0 && LAMINA_VALUE_ERROR == 1 && LAMINA_SHAPE_ERROR == 2 && LAMINA_FORMAT_ERROR == 3 &&
         LAMINA_IO_ERROR == 4 && LAMINA_MEMORY_ERROR == 5 && LAMINA_OTHER_ERROR == 6 && LAMINA_FLOAT32 == 1 &&
         LAMINA_INT32 == 2 && LAMINA_INT64 == 3 && LAMINA_BOOL == 4 && LAMINA_STRING == 5 && LAMINA_MAX_RANK == 8 &&
         LAMINA_UNKNOWN_SIZE == -1 && LAMINA_PRECISION_FLOAT32 == 0 && LAMINA_PRECISION_BFLOAT16 == 1 &&
         LAMINA_PRECISION_INT8 == 2 && LAMINA_DEVICE_CPU == 0 && LAMINA_DEVICE_CUDA == 1 &&
         offsetof(lamina_type, rank) == 4 && offsetof(lamina_type, shape) == 8 && sizeof(lamina_type) == 72 &&
         offsetof(lamina_buffer, size) == sizeof(void*) && offsetof(lamina_buffer, dtype) == 2 * sizeof(void*) &&
         offsetof(lamina_buffer, rank) == 2 * sizeof(void*) + 4 && sizeof(lamina_buffer) == 2 * sizeof(void*) + 72;
}

/* The argument is a model that gives x0 + x1 + 1 and x0 + x1 + 2. */
int main(int count, char** words) {
  lamina_model* model = lamina_model_load(words[count - 1]);
  lamina_session* session = lamina_session_new(model, NULL);
  const float sample[] = {2, 3};
  int holds = session != NULL && isLaidOutAsReleased();
  if (holds) {
    memcpy(lamina_session_input(session, 0).data, sample, sizeof sample);
    holds = lamina_session_run(session) == LAMINA_OK && ((const float*)lamina_session_output(session, 0).data)[1] == 7;
  }
  lamina_session_free(session);
  lamina_model_free(model);
  return holds ? 0 : 1;
}

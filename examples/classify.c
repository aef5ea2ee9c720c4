/* Names the garment in a grey picture of 28 by 28 pixels, from C. Usage: classify fashion.keras fashion.npy */
#include <lamina/lamina.h>

#include <stdio.h>

static int complain(const char* message) {
  fprintf(stderr, "%s\n", message);
  return 1;
}

/* The last of the pictures in a .npy file of bytes. */
static int readPicture(const char* path, lamina_buffer picture) {
  FILE* const file = fopen(path, "rb");
  if (file == NULL) return 0;
  float* const pixels = picture.data;
  const int isThere = fseek(file, -(long)picture.size, SEEK_END) == 0;
  for (size_t index = 0; isThere && index < picture.size; ++index) pixels[index] = (float)fgetc(file);
  fclose(file);
  return isThere;
}

static int classify(lamina_session* session, const char* path) {
  static const char* const names[] = {"T-shirt", "trouser", "pullover", "dress", "coat",
                                      "sandal",  "shirt",   "sneaker",  "bag",   "ankle boot"};
  const lamina_buffer scores = lamina_session_output(session, 0);
  const lamina_buffer picture = lamina_session_input(session, 0);
  if (picture.dtype != LAMINA_FLOAT32 || scores.dtype != LAMINA_FLOAT32 || scores.size != 10)
    return complain("this is another model");
  if (!readPicture(path, picture)) return complain("cannot read the picture");
  if (lamina_session_run(session) != LAMINA_OK) return complain(lamina_last_error());

  const float* const score = scores.data;
  size_t best = 0;
  for (size_t index = 1; index < scores.size; ++index) best = score[index] > score[best] ? index : best;
  puts(names[best]);
  return 0;
}

int main(int count, char** words) {
  if (count != 3) return complain("usage: classify MODEL PICTURES");
  lamina_model* const model = lamina_model_load(words[1]);
  if (model == NULL) return complain(lamina_last_error());
  lamina_session* const session = lamina_session_new(model, NULL);
  lamina_model_free(model);
  if (session == NULL) return complain(lamina_last_error());
  const int status = classify(session, words[2]);
  lamina_session_free(session);
  return status;
}

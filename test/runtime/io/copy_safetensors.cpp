// Loads a file and saves it again, for against_reference.py.
#include <ad/safetensors.h>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  ad::save_safetensors(argv[2], ad::load_safetensors(argv[1]), ad::load_safetensors_metadata(argv[1]));
}

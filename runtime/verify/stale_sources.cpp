#include "stale_sources.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <fstream>
#include <iterator>

namespace ad::detail::verify {
namespace {

// FIPS 180-4 takes its constants from the fractional parts of roots of the first primes.
template <std::size_t Count>
std::array<std::uint32_t, Count> fractions_of_roots(double degree) {
  std::array<std::uint32_t, Count> words{};
  for (int number = 2, found = 0; found < static_cast<int>(Count); ++number) {
    int factor = 2;
    while (number % factor != 0) ++factor;
    if (factor < number) continue;
    const double root = std::pow(number, 1 / degree);
    words[found++] = static_cast<std::uint32_t>(std::ldexp(root - std::floor(root), 32));
  }
  return words;
}

void absorb(std::array<std::uint32_t, 8>& state, std::string_view block) {
  static const auto kRounds = fractions_of_roots<64>(3);
  using std::rotr;
  std::array<std::uint32_t, 64> w{};
  for (std::size_t i = 0; i < 64; ++i) w[i / 4] = w[i / 4] << 8 | static_cast<unsigned char>(block[i]);
  for (std::size_t i = 16; i < 64; ++i) {
    w[i] = w[i - 16] + (rotr(w[i - 15], 7) ^ rotr(w[i - 15], 18) ^ w[i - 15] >> 3) + w[i - 7] +
           (rotr(w[i - 2], 17) ^ rotr(w[i - 2], 19) ^ w[i - 2] >> 10);
  }
  std::array<std::uint32_t, 8> v = state;
  for (std::size_t i = 0; i < 64; ++i) {
    const auto [a, b, c, d, e, f, g, h] = v;
    const std::uint32_t first =
        h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + ((e & f) ^ (~e & g)) + kRounds[i] + w[i];
    const std::uint32_t second = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    v = {first + second, a, b, c, d + first, e, f, g};
  }
  for (std::size_t i = 0; i < 8; ++i) state[i] += v[i];
}

}  // namespace

std::string sha256(std::string_view bytes) {
  std::string padded = std::string(bytes) + '\x80';
  padded.resize((padded.size() + 8 + 63) / 64 * 64 - 8);
  for (int shift = 56; shift >= 0; shift -= 8)
    padded += static_cast<char>(std::uint64_t{8} * bytes.size() >> shift);

  std::array<std::uint32_t, 8> state = fractions_of_roots<8>(2);
  for (std::size_t at = 0; at < padded.size(); at += 64)
    absorb(state, std::string_view(padded).substr(at, 64));
  std::string digest;
  for (const std::uint32_t word : state) {
    for (int shift = 28; shift >= 0; shift -= 4) digest += "0123456789abcdef"[word >> shift & 15];
  }
  return digest;
}

std::string staleness(std::span<const Source> sources) {
  for (const Source& source : sources) {
    std::ifstream file(source.path, std::ios::binary);
    if (!file || sha256(std::string(std::istreambuf_iterator<char>(file), {})) == source.sha256) continue;
    return "'" + std::string(source.path) + "' has changed since this program was " +
           (source.is_original ? "written; run `adtool verify --write-program` again"
                               : "built; run CMake and build it again");
  }
  return "";
}

}  // namespace ad::detail::verify

#include <ad/ad.h>
#include <ad/safetensors.h>
#include <doctest/doctest.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <random>
#include <sstream>

namespace {

namespace fs = std::filesystem;
using ad::Tensor;

class Folder {
 public:
  Folder() {
    std::string pattern = (fs::temp_directory_path() / "safetensors é XXXXXX").string();
    REQUIRE(mkdtemp(pattern.data()) != nullptr);
    folder = pattern;
    file = folder / "model.safetensors";
  }
  ~Folder() { fs::remove_all(folder); }

  void write(const std::string& bytes) const { std::ofstream(file, std::ios::binary) << bytes; }

  void write(const std::string& header, const std::string& data) const {
    const std::uint64_t length = header.size();
    write(std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data);
  }

  std::string read() const { return (std::ostringstream() << std::ifstream(file).rdbuf()).str(); }
  std::ptrdiff_t file_count() const { return std::distance(fs::directory_iterator(folder), {}); }

  void check_refused(const std::string& cause) const {
    CHECK_THROWS_WITH_AS(ad::load_safetensors(file), doctest::Contains(cause.c_str()), ad::Error);
    CHECK_THROWS_WITH(ad::load_safetensors(file), doctest::Contains(file.c_str()));
  }

  fs::path folder, file;
};

std::string bytes_of(const Tensor& tensor) {
  std::string bytes(tensor.numel() * element_size(tensor.dtype()), '\0');
  to_host(tensor, bytes.data());
  return bytes;
}

ad::StateDict random_tensors(std::mt19937& random) {
  ad::StateDict tensors;
  for (std::size_t count = random() % 5; count > 0; --count) {
    ad::Shape shape;
    for (std::size_t rank = random() % 4; rank > 0; --rank) shape.push_back(static_cast<int>(random() % 4));
    const auto dtype = static_cast<ad::DType>(random() % 7);
    std::string bytes(shape.numel() * element_size(dtype), '\0');
    for (char& byte : bytes) byte = static_cast<char>(random() % (dtype == ad::kBool ? 2 : 256));
    tensors["\"layer\\" + std::to_string(count) + "\n\xC3\xA9"] = from_host(bytes.data(), shape, dtype);
  }
  return tensors;
}

TEST_CASE_FIXTURE(Folder, "every bit survives a round trip") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 100; ++trial) {
    const ad::StateDict saved = random_tensors(random);
    save_safetensors(file, saved);
    const ad::StateDict loaded = ad::load_safetensors(file);
    REQUIRE(loaded.size() == saved.size());
    for (const auto& [name, tensor] : saved) {
      CHECK(describe(loaded.at(name)) == describe(tensor));
      CHECK(bytes_of(loaded.at(name)) == bytes_of(tensor));
    }
  }
}

TEST_CASE_FIXTURE(Folder, "a view is saved by its values") {
  const Tensor matrix = ad::tensor({1., 2., 3., 4., 5., 6.}, {2, 3});
  ad::save_safetensors(file, {{"transposed", transpose(matrix, 0, 1)}, {"row", select(matrix, 0, 1)}});
  const ad::StateDict loaded = ad::load_safetensors(file);
  CHECK(to_vector(loaded.at("transposed")) == std::vector<double>{1, 4, 2, 5, 3, 6});
  CHECK(to_vector(loaded.at("row")) == std::vector<double>{4, 5, 6});
}

TEST_CASE_FIXTURE(Folder, "fields may come in any order, and any byte is a bool") {
  write(R"({"b": {"shape": [2], "data_offsets": [1, 3], "dtype": "BOOL"}, "__metadata__": null,)"
        R"( "a": {"data_offsets": [0, 1], "dtype": "BOOL", "shape": []}}  )",
        std::string("\1\0\xFF", 3));
  CHECK(bytes_of(ad::load_safetensors(file).at("b")) == std::string("\0\1", 2));
}

TEST_CASE_FIXTURE(Folder, "a damaged header is refused with its cause") {
  const auto entry = [](const std::string& dtype, const std::string& shape, const std::string& offsets) {
    return R"({"dtype":")" + dtype + R"(","shape":)" + shape + R"(,"data_offsets":)" + offsets + "}";
  };
  const std::string whole = entry("F32", "[2]", "[0,8]");
  const std::pair<std::string, std::string> cases[] = {
      {entry("F32", "[3]", "[0,8]"), "float32[3] takes 12"},
      {entry("F32", "[3]", "[0,12]"), "cut short"},
      {entry("F32", "[1]", "[0,4]"), "last 4 bytes belong to no tensor"},
      {entry("F32", "[1]", "[4,8]"), "gap"},
      {entry("F32", "[2]", "[8,0]"), "takes 8"},
      {entry("F32", "[2]", "[0,4,8]"), "exactly 2"},
      {entry("F32", "[-2]", "[0,8]"), "the number -2"},
      {entry("F32", "[2.0]", "[0,8]"), "2.0"},
      {entry("F32", "[18446744073709551615]", "[0,8]"), "18446744073709551615"},
      {entry("F32", "[4611686018427387906]", "[0,8]"), "too large a shape"},
      {entry("F32", "[0,4294967296,4294967296]", "[0,0]"), "too large a shape"},
      {entry("F32", "[1,1,1,1,1,1,1,1,2]", "[0,8]"), "more than 8 dimensions"},
      {entry("F32", std::string(1'000'000, '['), "[0,8]"), "cannot have a list"},
      {entry("U8", "[8]", "[0,8]"), "\"U8\""},
      {R"({"dtype":"F32","shape":[2]})", "no data_offsets"},
      {R"({"dtype":"F32","shape":[2],"shape":[2]})", "\"shape\" twice"},
      {"7", "not an object"},
      {whole + R"(,"x":)" + whole, "\"x\" twice"},
      {whole + R"(,"y":)" + whole, "overlaps"},
      {whole + R"(,"__metadata__":{"step":3})", "the metadata cannot have the number 3"},
      {whole + ",\"\xFF\":1", "not valid JSON"},
      {whole + "}", "not valid JSON"},
      {whole + '}' + '\0', "zero byte"},
  };
  for (const auto& [text, cause] : cases) {
    write(R"({"x":)" + text + "}", std::string(8, '\0'));
    check_refused(cause);
  }
}

TEST_CASE_FIXTURE(Folder, "what is no safetensors file is refused") {
  check_refused("No such file");
  write("");
  check_refused("too short");
  write("version https://git-lfs.github.com/spec/v1\n");
  check_refused("not a safetensors file");
  write(std::string(8, '\xFF') + "{}");
  check_refused("limit of 100000000");
  write(std::string("\x10\0\0\0\0\0\0\0{}", 10));
  check_refused("cut short inside its header");
  fs::remove(file);
  REQUIRE(mkfifo(file.c_str(), 0600) == 0);
  check_refused("not a regular file");
  CHECK_THROWS_WITH(ad::save_safetensors(file, {}), doctest::Contains("not a regular file"));
}

TEST_CASE_FIXTURE(Folder, "a mutated file is refused, or loads exactly the bytes that it has") {
  std::mt19937 random(2);
  int refused = 0, accepted = 0;
  for (int sample = 0; sample < 30; ++sample) {
    save_safetensors(file, random_tensors(random), {{"format", "pt"}});
    const std::string original = read();
    for (int trial = 0; trial < 100; ++trial) {
      std::string bytes = original;
      const std::string_view alphabet = "0123456789[]{}\":,-e \xFF";
      for (std::size_t edits = 1 + random() % 3; edits > 0; --edits) {
        bytes[random() % bytes.size()] = alphabet[random() % alphabet.size()];
      }
      if (random() % 8 == 0) bytes.resize(random() % (bytes.size() + 8));
      write(bytes);
      try {
        std::uint64_t loaded = 0, header = 0;
        for (const auto& [name, tensor] : ad::load_safetensors(file)) loaded += bytes_of(tensor).size();
        std::memcpy(&header, bytes.data(), sizeof header);
        CHECK(sizeof header + header + loaded == bytes.size());
        ++accepted;
      } catch (const ad::Error&) {
        ++refused;
      }
    }
  }
  CHECK(refused > 100);
  CHECK(accepted > 100);
}

TEST_CASE_FIXTURE(Folder, "a failed save leaves the old file and nothing else") {
  const Tensor large = ad::zeros({10'000});
  write("old");
  CHECK_THROWS_WITH(ad::save_safetensors(file, {{"a", Tensor()}}), doctest::Contains("'a' is empty"));
  CHECK_THROWS_WITH(ad::save_safetensors(file, {{"\xFF", large}}), doctest::Contains("not valid UTF-8"));
  CHECK_THROWS_WITH(ad::save_safetensors(file, {{"__metadata__", large}}),
                    doctest::Contains("cannot be named"));
  CHECK_THROWS_WITH(ad::save_safetensors(folder / "a" / "b", {}), doctest::Contains("No such file"));

  // A limit on the size of files stands in for a full disk.
  rlimit usual{};
  REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0);
  const rlimit small{1000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  REQUIRE(setrlimit(RLIMIT_FSIZE, &small) == 0);
  CHECK_THROWS_WITH(ad::save_safetensors(file, {{"a", large}}), doctest::Contains("File too large"));
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  CHECK(read() == "old");
  CHECK(file_count() == 1);
}

TEST_CASE_FIXTURE(Folder, "saving keeps a symbolic link and the file's permissions") {
  const fs::perms private_file = fs::perms::owner_read | fs::perms::owner_write;
  write("old");
  fs::permissions(file, private_file);
  fs::create_symlink(file, folder / "latest");
  ad::save_safetensors(folder / "latest", {}, {{"step", "3"}});
  CHECK(fs::is_symlink(folder / "latest"));
  CHECK(fs::status(file).permissions() == private_file);
  CHECK(ad::load_safetensors_metadata(file).at("step") == "3");
}

}  // namespace

#include "download.h"

#include <curl/curl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string>

namespace gpt2 {
namespace {

namespace fs = std::filesystem;

std::string environment(const char* name, const std::string& fallback = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

void transfer(const std::string& url, const fs::path& path) {
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "wb"), std::fclose);
  if (!file) throw std::runtime_error("cannot write '" + path.string() + "': " + std::strerror(errno));
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
  if (!curl) throw DownloadError("cannot start libcurl");

  std::array<char, CURL_ERROR_SIZE> detail{};
  curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, file.get());
  curl_easy_setopt(curl.get(), CURLOPT_ERRORBUFFER, detail.data());
  curl_easy_setopt(curl.get(), CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_MAXREDIRS, 10L);
  curl_easy_setopt(curl.get(), CURLOPT_CONNECTTIMEOUT, 20L);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_TIME, 300L);
  curl_easy_setopt(curl.get(), CURLOPT_NOPROGRESS, isatty(STDERR_FILENO) ? 0L : 1L);

  const CURLcode status = curl_easy_perform(curl.get());
  if (status == CURLE_WRITE_ERROR || std::fflush(file.get()) != 0 || fsync(fileno(file.get())) != 0) {
    throw std::runtime_error("cannot write '" + path.string() + "': " + std::strerror(errno));
  }
  if (status != CURLE_OK) {
    throw DownloadError("cannot download " + url + ": " +
                        (detail[0] != '\0' ? detail.data() : curl_easy_strerror(status)));
  }
}

// Only a complete file gets its real name, so a file that is in the cache needs no second look.
void download(const std::string& url, const fs::path& path) {
  const fs::path partial = path.string() + ".partial." + std::to_string(getpid());
  try {
    transfer(url, partial);
    fs::rename(partial, path);
  } catch (...) {
    std::error_code ignored;
    fs::remove(partial, ignored);
    throw;
  }
}

}  // namespace

fs::path download_published_model() {
  const std::string model = "openai-community/gpt2";
  const fs::path cache = environment("XDG_CACHE_HOME", environment("HOME", ".") + "/.cache");
  fs::path folder = cache / "adtool" / model;
  const std::string base =
      environment("HF_ENDPOINT", "https://huggingface.co") + "/" + model + "/resolve/main/";

  for (const char* name : {"config.json", "vocab.json", "merges.txt", "model.safetensors"}) {
    if (fs::exists(folder / name)) continue;
    if (environment("HF_HUB_OFFLINE", "0") != "0") {
      throw DownloadError("cannot download " + model + ": HF_HUB_OFFLINE is set");
    }
    std::fprintf(stderr, "downloading %s%s\n", base.c_str(), name);
    fs::create_directories(folder);
    download(base + name, folder / name);
  }
  return folder;
}

}  // namespace gpt2

// Tests, in this process, the fusions that a piece of code calls.
#pragma once

#include <ad/ad.h>
#include <ad/detail/verify/fusion.h>
#include <doctest/doctest.h>

#include <functional>
#include <string>
#include <vector>

#include "verify/fusion/fusions.h"

// What `adtool verify` puts into a function marked AD_FUSION_OF.
#define FUSION(self, reference, ...) AD_DETAIL_FUSION(__FILE__, __LINE__, (self), (reference), (__VA_ARGS__))
#define DERIVATIVE(self, reference, parameters, arguments) \
  AD_DETAIL_FUSED_DERIVATIVE(__FILE__, __LINE__, (self), (reference), parameters, arguments)

namespace tested {

namespace verify = ad::detail::verify;

inline verify::Report report_of(const std::function<void()>& calls, std::uint64_t seed = 0,
                                bool large = false) {
  ad::manual_seed(seed);
  calls();
  const verify::Example example{"f", false, nullptr, nullptr, nullptr};
  verify::Context context{example, verify::LeafAccess(nullptr), seed, [](const verify::Stage&) {}};
  context.large = large;
  verify::Report report{seed, {}};
  verify::check_fusions(context, report.examples);
  return report;
}

inline void expect(const verify::Report& report, const std::string& verdict,
                   const std::vector<std::string>& phrases = {}) {
  const std::string text = report.text();
  INFO(text);
  CHECK(std::string(to_string(report.verdict())) == verdict);
  for (const std::string& phrase : phrases) CHECK_MESSAGE(text.find(phrase) != std::string::npos, phrase);
}

}  // namespace tested

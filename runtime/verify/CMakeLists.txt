# What a check program links: ad::verify for plain C++, and ad::verify_tensors where the model has tensors.
find_package(nlohmann_json 3.9 REQUIRED)

add_library(ad_verify STATIC
  against_differences.cpp
  against_graphs.cpp
  against_reference.cpp
  against_scalar_tape.cpp
  check_example.cpp
  child_process.cpp
  comparison.cpp
  coverage.cpp
  edits/changes.cpp
  edits/statements.cpp
  edits/suspect.cpp
  extrapolation.cpp
  find_inputs.cpp
  input_maker.cpp
  last_words.cpp
  leaves.cpp
  report.cpp
  report_json.cpp
  rounding_error.cpp
  run_checks.cpp
  running.cpp
  serve_tape.cpp
  stale_sources.cpp
  subject.cpp
  tape_messages.cpp
  tolerance.cpp
  values.cpp)
add_library(ad::verify ALIAS ad_verify)
target_compile_features(ad_verify PUBLIC cxx_std_20)
target_include_directories(ad_verify PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/../include>")
target_link_libraries(ad_verify PRIVATE nlohmann_json::nlohmann_json)
# A check spends its time in the model, so more optimisation would only slow the build.
target_compile_options(ad_verify PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)

if(TARGET ad_runtime)
  add_library(ad_verify_tensors STATIC
    across_ranks.cpp
    numeric/against_tape.cpp
    numeric/guarded_memory.cpp
    numeric/inputs.cpp
    numeric/other_sizes.cpp
    numeric/side_effects.cpp
    numeric/target_watch.cpp
    numeric/trials.cpp
    numeric/variations.cpp
    tensor_support.cpp)
  add_library(ad::verify_tensors ALIAS ad_verify_tensors)
  target_include_directories(ad_verify_tensors PRIVATE ..)
  target_link_libraries(ad_verify_tensors PUBLIC ad_verify ad_runtime)
  add_subdirectory(fusion)
  add_subdirectory(structure)
endif()
add_subdirectory(bench)
